"""What `vecsim reproduce` does."""

from pathlib import Path

from vecsim_reproduction.run import run_studies


def reproduce(out: Path | None, jobs: int | None, quick: bool) -> None:
    folder, studies = run_studies(out, jobs, quick)

    # These are slow to import, and a refusal should not wait for them.
    from vecsim_analysis.text import text_table
    from vecsim_reproduction.report import PREVIEW, write_report

    for paper, claims in write_report(studies, folder, quick).items():
        shown = claims[["figure", "claim", "paper", "ours", "verdict"]]
        print(f"\n{paper}\n{''.join(text_table([shown]))}", end="")
    if quick:
        print(f"\n{PREVIEW}")
    print(f"\nResults: {folder}")
