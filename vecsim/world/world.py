"""One run of one policy: puts the world together, and runs it until every task has ended."""

from collections.abc import Callable
from functools import cache, partial
from math import inf
from types import MappingProxyType
from typing import Any

from vecsim.errors import InputError, PolicyError, SettingError
from vecsim.plug_ins.checked import PlugIns
from vecsim.plug_ins.loading import describe
from vecsim.plug_ins.specs import PolicySpec, instantiate
from vecsim.policy.base import BasePolicy, CentralPolicy
from vecsim.policy.context import Listener, Outline
from vecsim.policy.slots import MOST_SLOTS
from vecsim.policy.types import Ending
from vecsim.recording.recorder import Recorder, Tables
from vecsim.scenario.inputs import Inputs
from vecsim.scenario.settings import Scenario
from vecsim.world import build
from vecsim.world.decisions.actions import NodeActions
from vecsim.world.decisions.agent import Agent
from vecsim.world.decisions.candidate import DecisionContext, Visibility
from vecsim.world.decisions.context import RunContext, RunServices, outline
from vecsim.world.decisions.division import Division
from vecsim.world.decisions.evaluation import Evaluator
from vecsim.world.decisions.faults import PolicyFaults
from vecsim.world.decisions.finder import CandidateFinder
from vecsim.world.decisions.fleet import Fleet
from vecsim.world.decisions.node_state import Viewpoint
from vecsim.world.decisions.processes import RunEnvironment, WorldAccess, guarded
from vecsim.world.decisions.rounds import Ask, Rounds
from vecsim.world.decisions.time_slots import TimeSlots
from vecsim.world.kernel.calendar import SAMPLE
from vecsim.world.kernel.streams import Streams
from vecsim.world.network.link import RadioLink
from vecsim.world.network.topology import Topology
from vecsim.world.nodes.node import Node
from vecsim.world.nodes.sampling import describe_node, sampling_process
from vecsim.world.progress import ProgressReporter
from vecsim.world.spectrum import assign_bands
from vecsim.world.tasks import losses
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.arrivals import Arrivals
from vecsim.world.tasks.failure import FailureCost
from vecsim.world.tasks.lifecycle import Accounts
from vecsim.world.tasks.recorded import RecordedArrivals, recorded_tasks
from vecsim.world.tasks.routes import Route, Routes
from vecsim.world.tasks.source import Source

_PROGRESS_STEPS = 100


class World:
    """With `ask`, decisions go there and not to the policies. `advance` it to its end, and then `finish`."""

    def __init__(
        self,
        scenario: Scenario,
        inputs: Inputs,
        spec: PolicySpec,
        run: int,
        progress: ProgressReporter,
        ask: Ask | None = None,
        on_end: Callable[[Ending], None] | None = None,
        listener: Listener | None = None,
    ) -> None:
        self.scenario, self.inputs, self._spec, self._run = scenario, inputs, spec, run
        self._progress = progress
        self.env = RunEnvironment(closes_s=scenario.duration)
        self.calendar = self.env.calendar
        self._streams, self._plug_ins = Streams(scenario.seed, run), PlugIns(scenario)
        self.cost = self._plug_ins.cost()
        self.recorder = Recorder(spec.name, spec.oracle, run, scenario)
        self._accounts = Accounts(self.calendar, self.recorder, self.cost, scenario.retries)
        self._accounts.on_end = on_end
        self._faults, self._visibility = (
            PolicyFaults(spec.name, run),
            Visibility(scenario.reveal, spec.oracle),
        )
        self._policies: list[tuple[BasePolicy, Node | None]] = []
        self._fleet = Fleet()
        self._actions = NodeActions(self.calendar, scenario, self._fleet)
        self._submitted: dict[tuple[str, str], Source] = {}  # the sources that only processes make tasks from
        self._slots = TimeSlots(self.env, scenario)
        self._build_network()
        evaluator = Evaluator(scenario, self._topology, self._fleet, self._visibility)
        self._services = RunServices(
            scenario.duration,
            self.outline,
            self.candidate_names,
            self._world_view,
            evaluator,
            self._published,
            progress,
            listener,
        )
        self._add_sources(ask)
        self._start_processes()
        # It does nothing, but is still set for as long as tasks can be made.
        self._closing = self.calendar.call(scenario.duration, SAMPLE, float)

    def simulate(self) -> Tables:
        for step in range(1, _PROGRESS_STEPS + 1):
            self.calendar.run(self.scenario.duration * (step / _PROGRESS_STEPS))
            self._progress.simulated(step / (_PROGRESS_STEPS + 1))
        while self.advance():
            pass
        return self.finish()

    def advance(self) -> bool:
        """Runs on, at most until the calendar is paused. It returns False once the run is over."""
        if self._closing.order:
            self.calendar.run(self.scenario.duration)
        elif self._accounts.ended == self._accounts.made:
            return False
        elif self.calendar.next_s() >= self.inputs.horizon_s:
            raise self._overloaded()
        else:
            self.calendar.run(inf, only_one=True)
        return True

    def finish(self) -> Tables:
        with self._faults.caught("at its end"):
            for policy, _ in self._policies:
                policy.finish()
        self._progress.simulated(1.0)
        end_s = self.calendar.now
        return self.recorder.tables(
            [describe_node(node, self.scenario.duration, end_s) for node in self.nodes]
        )

    def _overloaded(self) -> InputError:
        return InputError(
            f"run {self._run} of '{self._spec.name}' is too overloaded to finish: a task would still be "
            f"running at {self.inputs.horizon_s:,.0f} s. Check the units of rates, CPUs and task sizes, "
            "or give tasks a deadline with drop = true."
        )

    def _build_network(self) -> None:
        scenario = self.scenario
        self._topology = topology = Topology(self.calendar, self.inputs.horizon_s, losses.cut_off)
        self._groups = build.build_nodes(scenario, self.inputs, self._streams, self._plug_ins, topology)
        self.nodes = [node for group in self._groups.values() for node in group]
        self._named = {node.name: node for node in self.nodes}
        self.recorder.node_names = [node.name for node in self.nodes]
        self.recorder.node_kinds = [node.kind for node in self.nodes]
        build.build_backhaul(scenario, self._groups, self.env, self._streams, topology)
        build.build_shadowing(scenario, self.nodes, topology)
        self._rates = self._plug_ins.rates(self._streams.generator("radio.rates"))
        self._published = MappingProxyType(self._rates.plug_in.published if self._rates else {})
        self._own_rates = assign_bands(scenario, self.nodes, topology, self._rates)
        build.build_neighbour_index(scenario, self.inputs, self.nodes, topology)
        self._routes = Routes(scenario, self.nodes, topology)
        self.candidate_names = cache(partial(self._routes.names, MOST_SLOTS))

    def _add_sources(self, ask: Ask | None) -> None:
        scenario, cls = self.scenario, self._spec.load()
        self.central = central = self._new_policy(cls, None) if issubclass(cls, CentralPolicy) else None
        interval_s, agents = scenario.decision_interval, self._fleet.agents
        self.rounds = Rounds(self.calendar, interval_s, central, ask or Agent.decide, self._faults)
        if central is not None or interval_s or scenario.reserves:
            ask = self.rounds.add
        if central is not None and central.every_round and interval_s:
            self.rounds.hold_all(scenario.duration)
        division = Division(self.calendar)
        for name, task_class in scenario.tasks.items():
            vehicles = [vehicle for group in task_class.sources for vehicle in self._groups[group]]
            workload = self.inputs.workloads.get(name)
            recorded = recorded_tasks(name, workload, vehicles, self._run) if workload else None
            for vehicle in vehicles:
                if vehicle not in agents:
                    agent = self._new_agent(vehicle, central or self._new_policy(cls, vehicle), division)
                    agent.defer, agents[vehicle] = ask, agent
                self._add_source(agents[vehicle], name, recorded)

    def _new_policy(self, cls: type[BasePolicy], owner: Node | None) -> Any:
        rng = self._streams.generator(*([owner.name] if owner else []), "policy")
        context = RunContext(self._run, self._accounts, owner, self._services)
        with self._faults.caught("at its start"):
            policy = instantiate(cls, self._spec.parameters, rng, context)  # type: ignore[arg-type]
        self._policies.append((policy, owner))
        return policy

    def _new_agent(self, vehicle: Node, policy: BasePolicy, division: Division) -> Agent:
        local = None
        if vehicle.cpu_hz:
            link = RadioLink(vehicle, vehicle, self._topology)
            local = Allocation(vehicle, link, Route(self._routes, vehicle, vehicle, True))
        failure = FailureCost(self.cost, self.scenario.cost.failure, local)
        finder = CandidateFinder(vehicle, local, self._routes, DecisionContext(self._visibility))
        return Agent(
            vehicle, self._accounts, failure, policy, finder, division, self._faults, self.scenario.regret
        )

    def _add_source(self, agent: Agent, name: str, recorded: dict[str, Any] | None) -> None:
        settings, vehicle, end_s = self.scenario.tasks[name], agent.vehicle, self.scenario.duration
        draws = vehicle.draws.within(name)
        if recorded is None:
            arrivals = Arrivals(settings, draws, self.inputs.phases.get(name) == "random", end_s)
        else:
            arrivals = RecordedArrivals(settings, draws, end_s, recorded.get(vehicle.name, {}))
        source = Source(agent, name, settings, len(self.recorder.sources), arrivals)
        self.recorder.sources.append((vehicle.name, name))
        if settings.every or settings.replay:
            vehicle.on_enter.append(source.start)
        else:
            self._submitted[vehicle.name, name] = source

    def _start_processes(self) -> None:
        env, slots = self.env, self._slots
        for node in self.nodes:
            node.on_change = self._node_changed
            env.process(node.live(env))
        env.process(sampling_process(env, self.scenario, self.nodes, self.recorder))
        if self._rates and self._own_rates:
            self._rates.plug_in.world = self._true_view()
            env.process(slots.drive(self._rates.on_slot, self._own_rates.ask))
        env.process(slots.announce(self._policies, self._faults))
        for name in self.scenario.processes:
            key, world = f"processes.{name}", self._true_view()
            process = self._plug_ins.new(key, self._streams.generator(key))
            env.process(guarded(env, partial(process.run, env, world), partial(self._process_fault, key)))
        for policy, owner in self._policies:
            if type(policy).control is not BasePolicy.control:
                control = partial(policy.control, env, self._world_view(owner))
                env.process(
                    guarded(env, control, lambda error: self._faults.at(f"{env.now:g} s, in control", error))
                )

    def _world_view(self, owner: Node | None) -> WorldAccess:
        viewpoint = Viewpoint(self._fleet, self._actions, self._visibility, owner)
        return WorldAccess(self._named, viewpoint, self.env, self._slots, None)

    def _true_view(self) -> WorldAccess:
        truth = Viewpoint(self._fleet, self._actions, Visibility((), True), None)
        return WorldAccess(self._named, truth, self.env, self._slots, self._submitted)

    def outline(self) -> Outline:
        return outline(self.scenario, self._groups, self._visibility)

    def _process_fault(self, key: str, error: Exception) -> Exception:
        if isinstance(error, PolicyError):  # in a decision that it set off
            return error
        return SettingError(key, f"at {self.env.now:g} s of run {self._run}: {describe(error)}")

    def _node_changed(self, node: Node, event: str, now: float) -> None:
        self.recorder.presence.append((now, node.index, event))
        self._topology.changed(node)
        self._fleet.changed(node)
        losses.node_changed(node, event, now)
