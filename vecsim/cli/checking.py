"""The `check` command."""

from typing import Any

import click

from vecsim.cli.options import planned, study_options


@click.command()
@study_options
def check(**options: Any) -> None:
    """Check a scenario and its policies without running it."""
    from vecsim.cli.overview import print_plan

    print_plan(planned(**options))
