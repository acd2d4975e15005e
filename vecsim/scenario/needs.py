"""What a policy can list in its `needs`: how to tell that a scenario has it, and how to give it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vecsim.scenario.settings import Scenario


class Need(NamedTuple):
    is_met: Callable[[Scenario], object]
    fix: str
    settings: dict[str, Any]  # that give it. `{server}` stands for a group of servers.
    symptom: str = ""  # in the error of a policy that relies on it where it is lacking


def _revealed(secret: str) -> Need:
    return Need(
        lambda scenario: secret in scenario.reveal,
        f'Add "{secret}" to reveal.',
        {},
        f'"{secret}" to `reveal`',
    )


def _scheduler(name: str) -> Need:
    return Need(
        lambda scenario: any(group.scheduler == name for group in scenario.nodes.values()),
        f'Set scheduler = "{name}" on a server.',
        {"nodes.{server}.scheduler": name},
        f'needs scheduler = "{name}"',
    )


def _channel(name: str) -> Need:
    return Need(
        lambda scenario: name in scenario.channels.values(),
        f'Set channel = "{name}" in [radio].',
        {"radio.channel": name},
        f'needs channel = "{name}"',
    )


SECRETS = ("rate", "cpu", "gain", "time_in_range")
NEEDS = {
    **{secret: _revealed(secret) for secret in SECRETS},
    **{name: _scheduler(name) for name in ("fifo", "reserved", "shared", "priority", "deadline")},
    "band": _channel("reserved"),
    "shared-band": _channel("shared"),
    "noma": _channel("noma"),
    "contended": _channel("contended"),
    "subchannels": Need(
        lambda scenario: any(scenario.subchannels(name) > 1 for name in scenario.channels),
        "Set subchannels in [radio].",
        {"radio.subchannels": 4},
        "Set `subchannels`",
    ),
    "interference": Need(
        lambda scenario: scenario.radio and scenario.radio.interference,
        "Set interference = true in [radio].",
        {"radio.interference": True},
    ),
    "fading": Need(
        lambda scenario: scenario.radio and scenario.radio.fading,
        "Set fading in [radio].",
        {"radio.fading": {"model": "rayleigh", "coherence": "0.1 s"}},
    ),
    "rounds": Need(
        lambda scenario: scenario.decision_interval,
        "Set a decision_interval.",
        {"decision_interval": "0.5 s"},
    ),
    "slots": Need(
        lambda scenario: scenario.slot or scenario.decision_interval,
        "Set a slot or a decision_interval.",
        {"slot": "0.5 s"},
        "needs slots",
    ),
}
