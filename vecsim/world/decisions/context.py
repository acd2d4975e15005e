"""The run, as one policy instance may use it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from vecsim.policy.context import Context, Listener, Outline
from vecsim.policy.types import Decision, Estimate, Request, WorldView
from vecsim.scenario.needs import NEEDS, SECRETS
from vecsim.scenario.settings import Scenario
from vecsim.world.decisions.candidate import Visibility
from vecsim.world.decisions.evaluation import Evaluator
from vecsim.world.nodes.node import Node
from vecsim.world.progress import ProgressReporter
from vecsim.world.tasks.lifecycle import Accounts


class RunServices(NamedTuple):
    """What all policies of a run share."""

    duration_s: float
    outline: Callable[[], Outline]
    candidate_names: Callable[[], list[str]]
    world_view: Callable[[Node | None], Any]  # for the policy of that vehicle
    evaluator: Evaluator
    published: Mapping[str, Any]
    progress: ProgressReporter
    listener: Listener | None


class RunContext(Context):
    """`vehicle` is None for a central policy."""

    def __init__(self, run: int, accounts: Accounts, vehicle: Node | None, services: RunServices) -> None:
        self._accounts, self._vehicle, self._services = accounts, vehicle, services
        self.run, self.cost, self.listener = run, accounts.cost, services.listener
        self.published = services.published

    def now_s(self) -> float:
        return self._accounts.calendar.now

    def time_left(self) -> float:
        left = 1 - self._accounts.calendar.now / self._services.duration_s
        return left if left > 0 else 0.0

    def battery_j(self) -> float:
        return self._vehicle.charge_j(self.now_s()) if self._vehicle else super().battery_j()

    def candidate_names(self) -> list[str]:
        return self._services.candidate_names()

    def outline(self) -> Outline:
        return self._services.outline()

    def world(self) -> WorldView:
        view: WorldView = self._services.world_view(self._vehicle)
        return view

    def estimates(self, requests: list[Request], decisions: list[Decision]) -> list[Estimate]:
        return self._services.evaluator.estimates(requests, decisions)

    def log(self, name: str, value: float, step: float) -> None:
        vehicle = self._vehicle.name if self._vehicle else None
        self._accounts.recorder.log.append((vehicle, self.now_s(), name, step, value))

    def progress(self, share: float) -> None:
        self._services.progress.policy(min(1.0, max(0.0, share)))


def outline(scenario: Scenario, groups: dict[str, list[Node]], visibility: Visibility) -> Outline:
    def members(belongs: Callable[[str], bool]) -> list[str] | None:
        if any(scenario.nodes[name].flows for name in groups if belongs(name)):
            return None
        return [node.name for name in filter(belongs, groups) for node in groups[name]]

    revealed = tuple(filter(visibility.shows, SECRETS))
    by_task = bool(scenario.radio and scenario.radio.fading and not scenario.radio.fading.coherence_s)
    fleet, stations = members(scenario.makes_tasks), members(scenario.is_station)
    subchannels = max(map(scenario.subchannels, scenario.channels), default=1)
    return Outline(
        scenario.decision_interval, revealed, by_task, fleet, stations, subchannels, _unavailable(scenario)
    )


def _unavailable(scenario: Scenario) -> dict[str, str]:
    radio = scenario.radio
    computing = [group for name, group in scenario.nodes.items() if scenario.makes_tasks(name) and group.cpu]
    has_clock = computing and all(each.has_finite_cpu and each.scheduler != "shared" for each in computing)
    needs = {
        "share": (computing, "vehicles that have a cpu"),
        "power": (radio and radio.bandwidth, "a [radio] with a bandwidth and a power, and no fixed rate"),
        "band": (NEEDS["band"].is_met(scenario), 'channel = "reserved" in [radio]'),
        "cpu": (NEEDS["reserved"].is_met(scenario), 'scheduler = "reserved" on a server'),
        "subchannel": (NEEDS["subchannels"].is_met(scenario), "subchannels in [radio]"),
        "clock": (has_clock, 'vehicles with a finite cpu, whose scheduler is not "shared"'),
    }
    return {control: what for control, (is_met, what) in needs.items() if not is_met}
