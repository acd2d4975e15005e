"""Whether the vehicles that make a class of task at a regular interval do so at the same moments."""

from collections.abc import Sequence

from vecsim.errors import SettingError
from vecsim.scenario.distributions import Constant, Exponential
from vecsim.scenario.settings import Phase, Scenario, TaskClass

Phases = dict[str, Phase]  # of each task class that is periodic

MEANINGS: dict[Phase, str] = {
    "random": "each vehicle starts at its own random point of the interval",
    "together": "all vehicles count from the moment that they enter",
}
_CHOICES = 'Set phase = "together" to make tasks at the same moments, or "random" to spread them.'


def is_periodic(task_class: TaskClass) -> bool:
    """Poisson arrivals have no phase. A little jitter, though, would keep vehicles in step for hours."""
    return not (task_class.replay or isinstance(task_class.every, Exponential | None))


def choose_phases(scenario: Scenario, members: dict[str, int]) -> Phases:
    return {
        name: task_class.phase or _default(scenario, task_class, members)
        for name, task_class in scenario.tasks.items()
        if is_periodic(task_class)
    }


def _default(scenario: Scenario, task_class: TaskClass, members: dict[str, int]) -> Phase:
    """Real vehicles share no clock, and in step they would all queue behind each other."""
    assert task_class.every
    intervals_s = [
        task_class.every.of_member(member).expectation()
        for group in task_class.sources
        for member in range(members[group])
    ]
    repeats = len(intervals_s) > 1 and min(intervals_s) < scenario.duration
    in_step = scenario.slot or scenario.decision_interval or scenario.reserves
    return "random" if repeats and not in_step else "together"


def check_central(scenario: Scenario, phases: Phases, policy: str) -> None:
    """A central policy is meant to decide several tasks at once."""
    for name, phase in phases.items():
        if (
            phase == "random"
            and not scenario.tasks[name].phase
            and isinstance(scenario.tasks[name].every, Constant)
        ):
            problem = (
                f"must be set, as random phases would give the central policy '{policy}' batches of one."
            )
            raise SettingError(f"tasks.{name}.phase", f"{problem} {_CHOICES} Or set a decision_interval.")


def check_sweep(points: Sequence[tuple[Scenario, Phases]]) -> None:
    """A default that changed along a sweep would look like an effect of the swept key."""
    defaults: Phases = {}
    for scenario, phases in points:
        for name, phase in phases.items():
            if not scenario.tasks[name].phase and defaults.setdefault(name, phase) != phase:
                problem = "must be set, as its default would differ between the points of the sweep."
                raise SettingError(f"tasks.{name}.phase", f"{problem} {_CHOICES}")
