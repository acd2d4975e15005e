"""One run of one policy: builds the world from a scenario, and steps it until every task has ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from simpy.events import ProcessGenerator

from vecsim import formulas
from vecsim.errors import PolicyError
from vecsim.policy.base import CentralPolicy, Policy
from vecsim.policy.loading import describe
from vecsim.policy.specs import PolicySpec, instantiate
from vecsim.scenario.inputs import Inputs
from vecsim.scenario.settings import Scenario
from vecsim.trace.recorder import STATE_ROW, NodeRow, Recorder, Tables
from vecsim.world.agent import Agent
from vecsim.world.channel import build_channel
from vecsim.world.clock import SAMPLE, Clock, tick
from vecsim.world.context import RunContext
from vecsim.world.ledger import Ledger
from vecsim.world.node import Node
from vecsim.world.population import populate
from vecsim.world.rounds import Rounds
from vecsim.world.source import Source
from vecsim.world.streams import Streams

DEFAULT_SAMPLES = 100
_PROGRESS_STEPS = 100


class Gauge:
    """Where a run says how far it has come. This one tells nobody."""

    def simulated(self, share: float) -> None:
        pass

    def policy(self, share: float) -> None:
        pass


class World:
    def __init__(self, scenario: Scenario, inputs: Inputs, spec: PolicySpec, run: int, gauge: Gauge) -> None:
        self.scenario, self.inputs, self.run, self.gauge = scenario, inputs, run, gauge
        self.policy_name, self.oracle = spec.name, spec.oracle
        self.clock = Clock(0.0)
        self.streams = Streams(scenario.seed, run)
        self.channel = build_channel(scenario.radio)
        cost = scenario.cost
        self.cost = formulas.weighted_cost(cost.latency_weight, cost.energy_weight, cost.payment_weight)
        self.recorder = Recorder(spec.name, spec.oracle, run, scenario)
        self.ledger = Ledger(self)
        self.tasks_made = 0

        self.nodes: list[Node] = []
        self.servers: dict[Node, None] = {}  # those present
        self.servers_version = 0
        groups = populate(self)
        self.recorder.node_names = [node.name for node in self.nodes]
        self.recorder.node_kinds = [node.kind for node in self.nodes]
        self._policies: list[Policy | CentralPolicy] = []
        self._add_sources(groups, spec)
        for node in self.nodes:
            self.clock.process(node.live())
        self.clock.process(self._sample())

    def note_presence(self, node: Node, now: float) -> None:
        self.recorder.presence.append((now, node.index, node.present))
        if node.serves:
            self.servers_version += 1
            if node.present:
                self.servers[node] = None
            else:
                del self.servers[node]

    def simulate(self) -> Tables:
        duration = self.scenario.duration
        for step in range(1, _PROGRESS_STEPS + 1):
            self.clock.run(self.clock.at(duration * (step / _PROGRESS_STEPS), SAMPLE))
            self.gauge.simulated(step / (_PROGRESS_STEPS + 1))
        while self.ledger.tasks_ended < self.tasks_made:
            self.clock.step()
        for policy in self._policies:
            with self._blaming_policy("at its end"):
                policy.finish()
        self.gauge.simulated(1.0)
        return self.recorder.tables([self._describe(node) for node in self.nodes])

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

        def new_policy(*owner: str) -> Policy | CentralPolicy:
            rng, context = self.streams.generator(*owner, "policy"), RunContext(self, next(iter(owner), None))
            with self._blaming_policy("at its start"):
                self._policies.append(instantiate(cls, spec.parameters, rng, context))
            return self._policies[-1]

        shared = new_policy() if issubclass(cls, CentralPolicy) else None
        central = shared if isinstance(shared, CentralPolicy) else None
        rounds = Rounds(self.clock, self.scenario.decision_interval, central)
        agents: dict[Node, Agent] = {}
        for name, task_class in self.scenario.tasks.items():
            for vehicle in (vehicle for group in task_class.sources for vehicle in groups[group]):
                if vehicle not in agents:
                    agents[vehicle] = Agent(vehicle, new_policy(vehicle.name) if central is None else central)
                    if central is not None or self.scenario.decision_interval:
                        agents[vehicle].submit = rounds.submit
                vehicle.sources.append(Source(agents[vehicle], name, task_class, len(self.recorder.sources)))
                self.recorder.sources.append((vehicle.name, name))

    def _sample(self) -> ProcessGenerator:
        duration = self.scenario.duration
        interval_s = self.scenario.sample_interval or duration / DEFAULT_SAMPLES
        add, pack = self.recorder.states.append, STATE_ROW.pack
        for number in count():
            if (now := tick(0.0, interval_s, number)) >= duration:
                return
            yield self.clock.at(now, SAMPLE)
            for node in self.nodes:
                x, y, _, _, _ = node.track.leg(now)
                cpu = node.cpu
                load = (len(cpu), cpu.queued_cycles(now), cpu.busy_s(now)) if node.cpu_hz else (0, 0.0, 0.0)
                add(pack(node.index, node.present, now, x, y, *load, node.meter.backlog_j(now)))

    def _describe(self, node: Node) -> NodeRow:
        end = self.clock.now
        return NodeRow(
            node=node.name,
            kind=node.kind,
            serves=node.serves,
            cpu_hz=node.cpu_hz,
            cores=node.cpu.cores,
            range_m=node.range_m,
            backhaul_s=node.backhaul_s,
            power_w=node.power_w,
            power_budget_w=node.meter.budget_w,
            price_per_bit=node.price_per_bit,
            price_per_hz=node.price_per_hz,
            present_s=sum(max(0.0, min(until, end) - start) for start, until in node.stays),
            busy_s=node.cpu.busy_s(end),
            energy_j=node.meter.total_j,
            mean_power_w=node.meter.total_j / self.scenario.duration,
        )
