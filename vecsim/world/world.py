"""One run of one policy: builds the world from a scenario, and steps it until every task has ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice

from vecsim.errors import InputError, PolicyError
from vecsim.policy.base import BasePolicy, CentralPolicy, Policy
from vecsim.policy.context import Listener
from vecsim.policy.loading import describe
from vecsim.policy.slots import MOST_SLOTS
from vecsim.policy.specs import PolicySpec, instantiate
from vecsim.scenario.inputs import Inputs
from vecsim.scenario.settings import Scenario
from vecsim.trace.recorder import Recorder, Tables
from vecsim.world.agent import Agent
from vecsim.world.clock import SAMPLE, Clock
from vecsim.world.construction import add_nodes, build_backhaul, build_shadowing, build_survey
from vecsim.world.context import RunContext
from vecsim.world.division import Division
from vecsim.world.driver import Driver
from vecsim.world.gauge import Gauge
from vecsim.world.graphs.agent import GraphAgent
from vecsim.world.graphs.ledger import GraphLedger
from vecsim.world.ledger import Ledger
from vecsim.world.link import route_name
from vecsim.world.lookout import Lookout
from vecsim.world.node import Node
from vecsim.world.plug_ins import PlugIns
from vecsim.world.replay import check_presence, new_source
from vecsim.world.rounds import Rounds
from vecsim.world.sampling import describe_node, sample
from vecsim.world.slots import announce_slots
from vecsim.world.streams import Streams

_PROGRESS_STEPS = 100


class World:
    def __init__(
        self,
        scenario: Scenario,
        inputs: Inputs,
        spec: PolicySpec,
        run: int,
        gauge: Gauge,
        driver: Driver | None = None,
        listener: Listener | None = None,
    ) -> None:
        self.driver, self.listener = driver, listener
        self.scenario, self.inputs, self.run, self.gauge = scenario, inputs, run, gauge
        self.policy_name, self.oracle = spec.name, spec.oracle
        self.clock = Clock()
        self.lookout = Lookout(self.clock)
        self.streams = Streams(scenario.seed, run)
        self.plug_ins = PlugIns(scenario)
        self.cost = self.plug_ins.cost()
        self.recorder = Recorder(spec.name, spec.oracle, run, scenario)
        self._has_graphs = any(each.steps for each in scenario.tasks.values())
        self.ledger = GraphLedger(self) if self._has_graphs else Ledger(self)
        self.tasks_made = 0
        self.division = Division(self.clock)

        self.nodes: list[Node] = []
        groups = add_nodes(self)
        self.stations = [node for node in self.nodes if node.is_station]
        self.remote_servers = [node for node in self.nodes if node.serves and node.group.is_remote]
        self.can_sell_out = any(node.reserved or node.band.reserved for node in self.nodes)
        self.version = 0  # of the topology
        self.recorder.node_names = [node.name for node in self.nodes]
        self.recorder.node_kinds = [node.kind for node in self.nodes]
        self._policies: list[tuple[BasePolicy, Node | None]] = []
        self._add_sources(groups, spec)
        check_presence(self)
        self.backhaul = build_backhaul(self, groups)
        self.shadowing = build_shadowing(self)
        self.survey = build_survey(self)
        for node in self.nodes:
            self.clock.process(node.live())
        self.clock.process(sample(self))
        self.clock.process(announce_slots(self, self._policies))
        self._closing = self.clock.at(scenario.duration, SAMPLE)

    @property
    def over(self) -> bool:
        """To be asked before each step, as it also gives up a run that would never be."""
        if self._closing.callbacks is not None:  # it has yet to fire
            return False
        if self.ledger.tasks_ended == self.tasks_made:
            return True
        self.check_horizon(self.clock.next_s)
        return False

    @cached_property
    def candidate_names(self) -> list[str]:
        """Of all the ways to a server that the run may offer, or of enough to show that they are many."""
        wired = [node for node in self.stations if node.wired]
        direct = ((node, node) for node in self.stations if node.serves)
        relayed = ((way, end) for end in self.remote_servers for way in wired if way is not end)
        return [route_name(*route) for route in islice(chain(direct, relayed), MOST_SLOTS)]

    def topology_changed(self, node: Node) -> None:
        if node.is_station or node.wired:
            self.version += 1
        if node.wired and self.backhaul:
            self.backhaul.forget_paths()

    def simulate(self) -> Tables:
        duration = self.scenario.duration
        for step in range(1, _PROGRESS_STEPS + 1):
            self.clock.run_until(duration * (step / _PROGRESS_STEPS))
            self.gauge.simulated(step / (_PROGRESS_STEPS + 1))
        while not self.over:
            self.clock.step()
        return self.finish()

    def finish(self) -> Tables:
        for policy, _ in self._policies:
            with self._blaming_policy("at its end"):
                policy.finish()
        self.gauge.simulated(1.0)
        return self.recorder.tables([describe_node(node, self.clock.now) for node in self.nodes])

    def check_horizon(self, time_s: float) -> None:
        """Refuses to simulate up to a time that would take too long to reach."""
        if time_s > self.inputs.horizon_s:
            raise InputError(
                f"run {self.run} of '{self.policy_name}' is too overloaded to finish: a task would still be "
                f"running at {self.inputs.horizon_s:,.0f} s. Check the units of rates, CPUs and task sizes, "
                "or give tasks a deadline with drop = true."
            )

    def fault(self, when: str, error: Exception) -> PolicyError:
        return PolicyError(f"policy '{self.policy_name}' (run {self.run}, {when}): {describe(error)}")

    @contextmanager
    def _blaming_policy(self, when: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self.fault(when, error) from error

    def _add_sources(self, groups: dict[str, list[Node]], spec: PolicySpec) -> None:
        cls = spec.load()

        def new_policy(owner: Node | None) -> Policy | CentralPolicy:
            rng = self.streams.generator(*([owner.name] if owner else []), "policy")
            with self._blaming_policy("at its start"):
                policy = instantiate(cls, spec.parameters, rng, RunContext(self, owner))
            self._policies.append((policy, owner))
            return policy

        shared = new_policy(None) if issubclass(cls, CentralPolicy) else None
        central = shared if isinstance(shared, CentralPolicy) else None
        rounds = Rounds(self.clock, self.scenario.decision_interval, central)
        agents: dict[Node, Agent] = {}
        new_agent = GraphAgent if self._has_graphs else Agent
        for name, task_class in self.scenario.tasks.items():
            for vehicle in (vehicle for group in task_class.sources for vehicle in groups[group]):
                if vehicle not in agents:
                    agents[vehicle] = new_agent(vehicle, new_policy(vehicle) if central is None else central)
                    if central is not None or self.scenario.decision_interval or self.can_sell_out:
                        agents[vehicle].submit = rounds.submit
                vehicle.sources.append(
                    new_source(agents[vehicle], name, task_class, len(self.recorder.sources))
                )
                self.recorder.sources.append((vehicle.name, name))
