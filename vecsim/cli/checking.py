"""The `check` command."""

from pathlib import Path
from typing import Any

import click

from vecsim.cli.options import planned, study_options
from vecsim.errors import InputError

_PICTURES = (".png", ".pdf", ".svg")


@click.command()
@study_options
@click.option(
    "--map",
    "picture",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE.png",
    help="Draw the roads, tracks, servers and ranges.",
)
def check(picture: Path | None, **options: Any) -> None:
    """Check a scenario and its policies without running it, and show what its files hold."""
    from vecsim.cli.overview import print_plan

    if picture and picture.suffix.lower() not in _PICTURES:
        raise InputError(f"--map {picture}: the name must end in one of {', '.join(_PICTURES)}.")
    study, lines = planned(**options), []
    geography = study.inputs.geography
    if picture or geography.files:
        from vecsim.cli.reach import describe_reach, first_run, reach_shares
        from vecsim.scenario.files import naming

        with naming(study.source):
            groups = first_run(study.scenario, geography)
            shares = reach_shares(groups, study.scenario.duration)
            lines = describe_reach(shares)
            if picture:
                from vecsim.cli.mapping import write_map

                write_map(picture, study, groups, shares)
                lines.append(f"map       {picture}")
    print_plan(study, lines)
