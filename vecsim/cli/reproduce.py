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
    from vecsim.reproduction.run import run_studies

    folder, studies = run_studies(out, jobs, quick)

    from vecsim.reproduction.report import PREVIEW, write_report
    from vecsim_analysis.text import text_table

    for paper, claims in write_report(studies, folder, quick).items():
        shown = claims[["figure", "claim", "paper", "ours", "verdict"]]
        click.echo(f"\n{paper}\n{''.join(text_table([shown]))}", nl=False)
    if quick:
        click.echo(f"\n{PREVIEW}")
    click.echo(f"\nResults: {folder}")
