"""The studies behind the figures: each a shipped scenario, with its policies named."""

from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import vecsim

QEVA, QEVA_PRINTED, ORACLE = "qeva-ucb", "qeva-ucb-printed", "optimal"
BASELINES = ["ucb", "r-ucb", "mv-ucb", "alto", "tr-ucb"]
LEARNERS = [QEVA, *BASELINES]
DQN, EXACT, ALL_CAP, ALL_LOCAL = "dqn-lagrange", "optimal-split", "all-cap", "all-local"

# The main study has each learner's stated ε, and another has the rest of the grid.
EXPLORATIONS = [2.0, 0.5, 0.25, 0.0]
STATED_EXPLORATION = dict.fromkeys(LEARNERS, 2.0) | {"alto": 0.5}
GREEDY_SHARES = [0.7, 0.9, 0.0]  # the first is the stated one
GRID = "-exploration"  # ends the name of a study over the rest of a grid

INPUT, PRESSURE, GREEDY = "tasks.job.input", f"policy.{QEVA}.energy_pressure", f"policy.{DQN}.greedy"
# A scenario and its overrides, each run over the grid of ε.
SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "volatility": ("volatility", {}),
    "volatility-energy": ("volatility-energy", {}),
    "volatility-mixed": ("volatility-energy", {"cost.latency_weight": 20}),
    "data-size": ("data-size", {}),
    "data-size-energy": ("data-size-energy", {}),
    "input-size": ("input-size", {}),
    "overall": ("overall", {}),
}
PRICED_KEYS = ["nodes.user.count", "radio.bandwidth", "nodes.cap.cpu", "tasks.job.budget"]
PRICED_SCENARIOS = [
    f"priced-{each}" for each in ("split", "users", "bandwidth", "capacity", "budget", "limits")
]

# Training is nearly all of the work, so it is done once, at these points of the figures' sweeps.
TRAINED = [  # users, MHz of bandwidth, MHz of capacity, budget
    (3, 1, 500, 210),  # Figures 3 and 6
    *((users, 5, 500, 210) for users in (3, 5, 7)),  # 4 and 6
    *((3, bandwidth, 500, 130) for bandwidth in (1, 3, 5)),  # 5 and 7
    (7, 5, 500, 130),  # 5 and 7
    *((3, bandwidth, capacity, 210) for bandwidth in (1, 5) for capacity in (100, 300)),  # 6
    *((3, 5, 500, budget) for budget in (70, 110, 150)),  # 7
    *((3, 1, capacity, budget) for capacity in (100, 500) for budget in (30, 190)),  # 8
]
QUICK_RUNS, QUICK_STEPS = 2, 200


@dataclass(frozen=True)
class Experiment:
    scenario: str
    policies: list[str]
    overrides: dict[str, Any] = field(default_factory=dict)
    sweep: dict[str, Any] | None = None
    runs: int | None = None

    @property
    def file(self) -> Path:
        """By its path, as a file of the user's could have the same name."""
        return Path(str(files("vecsim_scenarios")), f"{self.scenario}.toml")

    def run(self, jobs: int | None, out: Path | None = None, progress: bool = True) -> vecsim.Results:
        return vecsim.run(
            self.file,
            policies=self.policies,
            runs=self.runs,
            overrides=self.overrides,
            sweep=self.sweep,
            jobs=jobs,
            out=out,
            report=False,
            progress=progress,
        )


def experiments(quick: bool) -> dict[str, Experiment]:
    """By the name of their folders. `quick` has fewer runs, shorter episodes and no grid of ε."""
    both = _priced({f"policy.{DQN}.steps": QUICK_STEPS} if quick else {}) | _three_tier()
    if quick:
        return {name: replace(each, runs=QUICK_RUNS) for name, each in both.items() if GRID not in name}
    return both


def exploration_key(learner: str) -> str:
    return f"policy.{learner}.exploration"


def _three_tier() -> dict[str, Experiment]:
    printed = {f"policy.{QEVA_PRINTED}": {"use": QEVA, "energy_queue": "printed"}}
    stated = {exploration_key(name): own for name, own in STATED_EXPLORATION.items()}
    others = {key: [each for each in EXPLORATIONS if each != own] for key, own in stated.items()}
    found = {}
    for name, (scenario, overrides) in SETTINGS.items():
        found[name] = Experiment(scenario, [*LEARNERS, QEVA_PRINTED, ORACLE], overrides | stated | printed)
        found[name + GRID] = Experiment(scenario, LEARNERS, overrides, others | {"in_step": True})
    places = ("kinds.cdv", "kinds.pcrsu", "nodes.vu", "nodes.bs")
    as_printed = {f"{place}.power_budget": "200 W" for place in places}
    as_printed[f"policy.{QEVA}.energy_queue"] = "printed"
    found["energy-pressure"] = Experiment("energy-pressure", [QEVA])
    found["energy-pressure-printed"] = Experiment("energy-pressure", [QEVA], as_printed)
    return found


def _priced(training: dict[str, Any]) -> dict[str, Experiment]:
    points = [(users, f"{band} MHz", f"{cpu} MHz", budget) for users, band, cpu, budget in TRAINED]
    trained = dict(zip(PRICED_KEYS, map(list, zip(*points, strict=True)), strict=True))
    return {
        **{name: Experiment(name, [EXACT, ALL_CAP, ALL_LOCAL]) for name in PRICED_SCENARIOS},
        "priced-learner": Experiment("priced-split", [DQN], training, trained | {"in_step": True}),
        "priced" + GRID: Experiment("priced-split", [DQN], training, {GREEDY: GREEDY_SHARES[1:]}),
    }
