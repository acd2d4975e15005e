"""The runs of the DQN+Lagrange paper's studies, gathered in tables by point."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import inf, nan
from typing import Any, NamedTuple

import pandas as pd

from vecsim import Results
from vecsim_analysis.statistics import mean_and_interval
from vecsim_reproduction.experiments import ALL_CAP, DQN, GREEDY, GREEDY_SHARES, GRID, PRICED_SCENARIOS
from vecsim_reproduction.priced.printed import problems
from vecsim_reproduction.verdicts import Readings, Sample

PRINTED, ALL_CAP_PRINTED = "eq-22-printed", "all-cap-printed"
LATENCY = "system_latency_s"


class Point(NamedTuple):
    """The defaults are those of Figure 3."""

    users: int = 3
    bandwidth_mhz: float = 1
    capacity_mhz: float = 500
    budget: float = 210


POINT = list(Point._fields)


@dataclass(frozen=True)
class Priced:
    runs: pd.DataFrame  # by point, policy and run; the what-ifs have `cpu_handed_out`, over the capacity
    curves: pd.DataFrame  # the learner's latency after each episode
    points: dict[str, list[Point]]  # of each scenario
    subject: str = DQN
    all_cap: str = ALL_CAP

    def latency(self, point: Point, policy: str | None = None) -> Sample:
        return self._of(point, policy)[LATENCY]

    def note(self, *points: Point) -> str:
        """How far a what-if overdraws the server, at the point where that is most."""
        most = max(self._of(point, None)["cpu_handed_out"].mean() for point in points)
        return "" if pd.isna(most) else f"CPU {most:.1f}×"

    def curve(self, point: Point) -> pd.DataFrame:
        """A row for each run and a column for each episode."""
        return at(self.curves, [point]).pivot(index="run", columns="step", values="value")

    def _of(self, point: Point, policy: str | None) -> pd.DataFrame:
        rows = at(self.runs, [point])
        return rows[rows["policy"] == (policy or self.subject)].set_index("run")


def at(table: pd.DataFrame, points: list[Point]) -> pd.DataFrame:
    return table[pd.MultiIndex.from_frame(table[POINT]).isin(points)]


def read(studies: Mapping[str, Results]) -> tuple[Readings[Priced], pd.DataFrame]:
    """The readings, and the learner's latency in Figure 3 at each ε."""
    points = {name: dict(_by_point(studies[name])) for name in PRICED_SCENARIOS if name in studies}
    distinct = {point: results for each in points.values() for point, results in each.items()}
    fixed = [_located(_with_what_ifs(results), point) for point, results in distinct.items()]
    stated, grid = studies["priced-learner"], studies.get("priced" + GRID)
    trials = {GREEDY_SHARES[0]: dict(_by_point(stated))[Point()]}
    trials |= {share: grid.select(at={GREEDY: share}) for share in GREEDY_SHARES[1:] if grid}
    by_share = pd.concat({share: each.per_run()[LATENCY] for share, each in trials.items()})
    mean, half = mean_and_interval(by_share.groupby(level=0, sort=False))

    def reading(learner: Results) -> Priced:
        trained = list(_by_point(learner))
        runs = pd.concat([*fixed, *(_located(each.per_run(), point) for point, each in trained)])
        curves = pd.concat(_located(each.log, point) for point, each in trained)
        columns = [*POINT, "policy", "run", LATENCY, "cpu_handed_out"]
        return Priced(runs[columns], curves, {name: list(each) for name, each in points.items()})

    costs = pd.DataFrame({"setting": "priced-split", "policy": DQN, "exploration": mean.index})
    costs = costs.assign(cost=mean.to_numpy(), cost_ci95=half.to_numpy(), best=mean.index == mean.idxmin())
    ours = reading(stated)
    printed = replace(ours, subject=PRINTED, all_cap=ALL_CAP_PRINTED)
    return Readings(ours, printed, reading(trials[mean.idxmin()])), costs


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    groups = runs.groupby([*POINT, "policy"], sort=False)
    mean, half = mean_and_interval(groups[LATENCY])
    columns = {LATENCY: mean, f"{LATENCY}_ci95": half, "cpu_handed_out": groups["cpu_handed_out"].mean()}
    return pd.DataFrame(columns).reset_index()


def _by_point(results: Results) -> Iterator[tuple[Point, Results]]:
    present = results.per_run()[results.swept].to_dict("records")
    for point in results.manifest["points"]:
        if not (labels := point["labels"]) or labels in present:
            yield _point_of(point["scenario"]), results.select(at=labels)


def _point_of(scenario: dict[str, Any]) -> Point:
    def mhz(hertz: str) -> float:
        return float(hertz.split()[0]) / 1e6

    nodes, bandwidth = scenario["nodes"], scenario["radio"]["bandwidth"]
    budget = scenario["tasks"]["job"]["budget"]
    return Point(nodes["user"]["count"], mhz(bandwidth), mhz(nodes["cap"]["cpu"]), budget)


def _with_what_ifs(results: Results) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    for run, problem in problems(results):
        rows += [(PRINTED, run, *problem.best_split()), (ALL_CAP_PRINTED, run, *problem.all_cap())]
    what_ifs = pd.DataFrame(rows, columns=["policy", "run", LATENCY, "cpu_handed_out"])
    return pd.concat([results.per_run(), mark_infeasible(what_ifs)])


def mark_infeasible(what_ifs: pd.DataFrame) -> pd.DataFrame:
    """A run that never finishes has no latency, and so its policy no mean. One with only such runs goes."""
    marked = what_ifs.replace({LATENCY: {inf: nan}})
    return marked[marked.groupby("policy")[LATENCY].transform("count") > 0]


def _located(table: pd.DataFrame, point: Point) -> pd.DataFrame:
    return table.assign(**point._asdict())
