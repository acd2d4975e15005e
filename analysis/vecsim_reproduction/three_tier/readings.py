"""The runs of the QEVA-UCB paper's studies, gathered in tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from vecsim import Results
from vecsim_analysis.statistics import mean_and_interval
from vecsim_reproduction.experiments import (
    GRID,
    INPUT,
    LEARNERS,
    PRESSURE,
    QEVA,
    QEVA_PRINTED,
    SETTINGS,
    STATED_EXPLORATION,
    exploration_key,
)
from vecsim_reproduction.verdicts import Readings, Sample

PERIOD_S, PERIODS = 500, 4
_ONE_LEARNER = ["setting", "policy", "exploration"]


@dataclass(frozen=True)
class ThreeTier:
    """In `runs` and `bins`, a `setting` is a study's name, with the input size after it if that is swept."""

    runs: pd.DataFrame
    bins: pd.DataFrame
    pressure: pd.DataFrame  # the runs of Figure 8, with the `budget_use` of the place that uses most
    subject: str = QEVA

    def total(self, setting: str, metric: str, policy: str | None = None) -> Sample:
        return self._of(self.runs, setting, policy).set_index("run")[metric]

    def period(self, setting: str, metric: str, number: int, policy: str | None = None) -> Sample:
        bins = self._of(self.bins, setting, policy)
        return bins[bins["start_s"] // PERIOD_S == number - 1].groupby("run")[metric].mean()

    def regret_by(self, setting: str, number: int) -> Sample:
        """At the end of this period."""
        bins = self._of(self.bins, setting, None)
        return bins[bins["end_s"] == number * PERIOD_S].set_index("run")["regret"]

    def at_pressure(self, pressure: float, metric: str) -> Sample:
        return self.pressure[self.pressure[PRESSURE] == pressure].set_index("run")[metric]

    def _of(self, table: pd.DataFrame, setting: str, policy: str | None) -> pd.DataFrame:
        return table[(table["setting"] == setting) & (table["policy"] == (policy or self.subject))]


def read(studies: Mapping[str, Results]) -> tuple[Readings[ThreeTier], pd.DataFrame]:
    """The readings, and each learner's cost at each ε."""
    runs, bins = _gathered(studies, Results.per_run), _gathered(studies, Results.over_time)
    costs = exploration_costs(runs[runs["policy"].isin(LEARNERS)])
    best = costs.loc[costs["best"], _ONE_LEARNER]
    stated = [table[table["stated"]] for table in (runs, bins)]
    binding, printed = _pressure(studies["energy-pressure"]), _pressure(studies["energy-pressure-printed"])
    return Readings(
        ThreeTier(stated[0], stated[1], binding),
        ThreeTier(stated[0], stated[1], printed, QEVA_PRINTED),
        ThreeTier(runs.merge(best), bins.merge(best), binding),
    ), costs


def exploration_costs(runs: pd.DataFrame) -> pd.DataFrame:
    """A learner's best ε in a setting is the one with the least mean cost."""
    mean, half = mean_and_interval(runs.groupby(_ONE_LEARNER, sort=False)["cost"])
    costs = pd.DataFrame({"cost": mean, "cost_ci95": half}).reset_index()
    return costs.assign(best=costs.index.isin(costs.groupby(["setting", "policy"])["cost"].idxmin()))


def _gathered(studies: Mapping[str, Results], table: Callable[[Results], pd.DataFrame]) -> pd.DataFrame:
    pieces = []
    for name in SETTINGS:
        for study in filter(studies.__contains__, (name, name + GRID)):
            rows = table(studies[study])
            # The grid leaves the input size at the scenario's own value, which is the largest.
            size = rows.get(INPUT, studies[name].manifest["points"][-1]["labels"].get(INPUT))
            setting = name if size is None else f"{name} " + size
            pieces.append(rows.assign(setting=setting, exploration=_exploration(rows), stated=study == name))
    return pd.concat(pieces, ignore_index=True)


def _exploration(rows: pd.DataFrame) -> "pd.Series[float]":
    """Each learner's own ε, as a point of the grid does not give them all the same."""
    values = rows["policy"].map(STATED_EXPLORATION)
    for learner in LEARNERS:
        if exploration_key(learner) in rows:
            values = values.mask(rows["policy"] == learner, rows[exploration_key(learner)])
    return values


def _pressure(results: Results) -> pd.DataFrame:
    nodes = results.nodes
    use = nodes["energy_j"] / nodes["present_s"] / nodes["power_budget_w"]
    most = nodes.assign(budget_use=use).groupby([PRESSURE, "run"])["budget_use"].max()
    return results.per_run().merge(most.reset_index())
