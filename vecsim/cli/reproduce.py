"""`vecsim reproduce`."""

from pathlib import Path

import click


@click.command()
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="A new folder, or one with this reproduction to carry on. [default: results/reproduction]",
)
@click.option(
    "--jobs", type=click.IntRange(min=1), help="Processes to run at once. [default: one for each core]"
)
@click.option("--quick", is_flag=True, help="A preview: two runs, short training, no grid of exploration.")
def reproduce(out: Path | None, jobs: int | None, quick: bool) -> None:
    """Make both papers' figures, and judge each of their claims."""
    from importlib.metadata import distribution

    # An entry point, as the reproduction is built on vecsim, which must not import it in turn.
    distribution("vecsim").entry_points.select(group="vecsim.commands")["reproduce"].load()(out, jobs, quick)
