"""Repeating a study that was stored under earlier rules of the model."""

from collections.abc import Iterator
from copy import deepcopy

from vecsim.plug_ins.specs import PolicySpec
from vecsim.scenario.overrides import Document
from vecsim.scenario.settings import Scenario
from vecsim.trace.manifest import Manifest

MODEL_VERSION = 2  # raise it when a scenario that has not changed can give other results

_UCB_BASELINES = {"Ucb", "RUcb"}  # and the classes that extend them


def is_earlier(manifest: Manifest) -> bool:
    return bool(manifest.get("model_version", 1) != MODEL_VERSION)


def as_it_ran(manifest: Manifest, scenario: Document) -> Document:
    """One of its scenarios, with the settings spelt out that were the defaults at the time."""
    if not is_earlier(manifest):
        return scenario
    scenario = deepcopy(scenario)
    for task_class in _inner(scenario, "tasks").values():
        if isinstance(task_class, dict) and "replay" not in task_class:
            every = task_class.get("every")
            if not (isinstance(every, dict) and "exponential" in every):
                task_class.setdefault("phase", "together")
    if fading := _inner(_inner(scenario, "radio"), "fading"):
        fading.setdefault("coherence", "task")
    if str(_inner(radio := _inner(scenario, "radio"), "path_loss").get("model")).startswith("3gpp"):
        radio.setdefault("max_efficiency", "inf")
    return scenario


def changed_rules(manifest: Manifest, scenario: Scenario, policies: list[PolicySpec]) -> list[str]:
    """Notes on the changes that no setting undoes, and that touch this study."""
    changes = _changes(scenario, policies) if is_earlier(manifest) else ()
    return [f"A rule has changed since this study, so results may differ: {each}." for each in changes]


def _changes(scenario: Scenario, policies: list[PolicySpec]) -> Iterator[str]:
    radio, groups = scenario.radio, scenario.nodes.values()
    classes = {base.__name__ for spec in policies for base in spec.load().__mro__}
    if classes & _UCB_BASELINES:
        yield "the UCB baselines scale their bonus by the mean, and alto follows its own paper"
    if "ContextualUcb" in classes:
        yield "contextual-ucb notices a congested radio, and has fewer terms"
    if scenario.has_deadlines:
        yield "a task that fails before its deadline is charged its latency up to it"
    if scenario.reserves:
        yield "the tasks of a round that name no share divide a reserved CPU or band equally"
    if radio and radio.fading and radio.fading.coherence_s:
        yield "fading changes with each coherence time in estimates, on a shared band and with interference"
    if radio and radio.path_loss and any(group.moves for group in groups):
        yield "a transfer of over 0.1 s follows its gain as the nodes move"
    if radio and radio.path_loss and radio.path_loss.model == "3gpp-highway":
        yield "masts on a highway use the rural model"
    if radio and radio.interference:
        yield "interference has no shadowing, and is ignored from 30 dB under the noise"
    if (radio and radio.transmit_energy) or any(group.capacitance and group.is_server for group in groups):
        yield "a candidate's energy uses only the rates and speeds that the scenario reveals"
    if any(group.battery or group.queue_limit for group in groups):
        yield "the oracle and regret allow for a flat battery and a full queue"
    if any(group.cpu_changes and group.capacitance for group in groups):
        yield "the energy of computing follows a CPU's speed as it changes"
    uses_energy = any(group.energy_per_cycle or group.energy_per_bit or group.capacitance for group in groups)
    if any(group.comes_and_goes for group in groups) and (uses_energy or (radio and radio.transmit_energy)):
        yield "a node's power and its power budget are over the time that it is present"


def _inner(table: Document, key: str) -> Document:
    """Empty if it is damaged, which the scenario's own checks then report."""
    return inner if isinstance(inner := table.get(key), dict) else {}
