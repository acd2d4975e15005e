"""The files that a reproduction derives from its studies."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from vecsim import Results
from vecsim_analysis.paper import paper_style, save_figure
from vecsim_analysis.tables import to_markdown, with_interval, write_csv
from vecsim_reproduction.priced import claims as priced_claims
from vecsim_reproduction.priced import figures as priced_figures
from vecsim_reproduction.priced import readings as priced
from vecsim_reproduction.three_tier import claims as three_tier_claims
from vecsim_reproduction.three_tier import figures as three_tier_figures
from vecsim_reproduction.three_tier import readings as three_tier
from vecsim_reproduction.verdicts import claims_tables

PREVIEW = "A quick preview, with two runs and short training. Do not cite its numbers or verdicts."
_QEVA, _DQN = "QEVA-UCB", "DQN+Lagrange"


def write_report(studies: Mapping[str, Results], folder: Path, quick: bool) -> dict[str, pd.DataFrame]:
    """Returns each paper's claims as text."""
    (tiers, tiers_costs), (prices, prices_costs) = three_tier.read(studies), priced.read(studies)
    tables = {
        _QEVA: claims_tables(three_tier_claims.CLAIMS, tiers, with_tuned=not quick),
        _DQN: claims_tables(priced_claims.CLAIMS, prices, with_tuned=not quick),
    }
    exact = pd.concat({paper: each for paper, (each, _) in tables.items()}, names=["study"])
    readable = {paper: each for paper, (_, each) in tables.items()}
    _write(folder / "claims", exact.reset_index("study"), readable, quick)
    if not quick:
        grids = {_QEVA: exploration_table(tiers_costs), _DQN: exploration_table(prices_costs)}
        _write(folder / "exploration", pd.concat([tiers_costs, prices_costs]), grids, quick)
    write_csv(priced.summary(prices.ours.runs), folder / "priced-latency.csv")
    with paper_style():
        save_figures(three_tier_figures.figures(tiers), _QEVA, folder, quick)
        save_figures(priced_figures.figures(prices), _DQN, folder, quick)
    return readable


def save_figures(figures: Iterable[tuple[int, str, Figure]], paper: str, folder: Path, quick: bool) -> None:
    (folder / "figures").mkdir(exist_ok=True)
    for number, title, figure in figures:
        heading = f"{paper}, Figure {number}: {title}{' (quick preview)' if quick else ''}"
        figure.suptitle(heading, x=0.01, ha="left")
        save_figure(figure, folder / "figures" / f"{paper.lower().replace('+', '-')}-{number}")


def exploration_table(costs: pd.DataFrame) -> pd.DataFrame:
    """Each learner's mean cost at its best ε, in the settings that have the whole grid."""
    best = costs[costs["best"] & costs.duplicated(["setting", "policy"], keep=False)]
    amounts = map(with_interval, best["cost"], best["cost_ci95"])
    cells = best.assign(text=list(map("{} (ε = {:g})".format, amounts, best["exploration"])))
    table = cells.pivot(index="setting", columns="policy", values="text")
    return table.reindex(index=best["setting"].unique(), columns=costs["policy"].unique()).reset_index()


def _write(stem: Path, exact: pd.DataFrame, readable: dict[str, pd.DataFrame], quick: bool) -> None:
    write_csv(exact.assign(quick=quick), stem.with_suffix(".csv"))
    sections = [f"## {paper}\n\n{to_markdown(table)}" for paper, table in readable.items()]
    stem.with_suffix(".md").write_text("\n".join([f"{PREVIEW}\n"] * quick + sections), "utf-8")
