"""Checks that the [radio] table and the nodes' own radio settings fit together."""

from vecsim.errors import SettingError
from vecsim.scenario.nodes import NodeGroup
from vecsim.scenario.places import Grid
from vecsim.scenario.radio import Radio, ThreeGpp
from vecsim.scenario.settings import Scenario


def check_radio(scenario: Scenario, name: str, group: NodeGroup) -> None:
    radio, key = scenario.radio, f"nodes.{name}"
    if radio is None:
        if scenario.is_station(name):
            raise SettingError("radio", 'missing. Servers need a [radio] table, such as rate = "100 Mbit/s".')
        return
    if group.bandwidth and (radio.rate or group.rate):
        raise SettingError(f"{key}.bandwidth", "cannot stand beside a fixed rate.")
    if group.rate and (radio.interference or isinstance(radio.path_loss, ThreeGpp)):
        raise SettingError(f"{key}.rate", "cannot stand beside interference or 3gpp path loss.")
    if group.height and not isinstance(radio.path_loss, ThreeGpp):
        raise SettingError(f"{key}.height", "has no effect: only the 3gpp models of path_loss use it.")
    if group.height and group.height <= 1:
        raise SettingError(f"{key}.height", "must be above 1 m, the 3gpp models' height of the ground.")
    if scenario.is_station(name):
        _check_access(scenario, radio, name, group)


def check_spectrum(scenario: Scenario) -> None:
    if (radio := scenario.radio) is None:
        return
    loss, channels = radio.path_loss, scenario.channels
    if isinstance(loss, ThreeGpp) and loss.buildings and not isinstance(scenario.roads, Grid):
        raise SettingError(
            "radio.path_loss.buildings", 'needs [roads] with model = "grid", whose blocks they are.'
        )
    if radio.sensing and channels and "contended" not in channels.values():
        raise SettingError("radio.sensing", 'has no effect without channel = "contended".')
    first: dict[float | None, str] = {}
    for name in (name for name in channels if _meets_others(scenario, radio, name)):
        other = first.setdefault(scenario.nodes[name].frequency or radio.frequency, name)
        if _split(scenario, radio, name) != _split(scenario, radio, other):
            problem = f"shares its frequency with '{other}', so both need the same bandwidth and subchannels."
            raise SettingError(f"nodes.{name}", f"{problem} Or give it a frequency of its own.")


def _check_access(scenario: Scenario, radio: Radio, name: str, group: NodeGroup) -> None:
    def key(setting: str) -> str:
        return f"nodes.{name}.{setting}" if getattr(group, setting) else f"radio.{setting}"

    channel, is_fixed = scenario.channels[name], bool(radio.rate or group.rate)
    if channel in ("noma", "contended") and is_fixed:
        raise SettingError(key("channel"), f"\"{channel}\" needs a bandwidth, and '{name}' has a fixed rate.")
    if scenario.subchannels(name) > 1 and (is_fixed or channel == "reserved"):
        raise SettingError(
            key("subchannels"), f"cannot divide the fixed rate or the reserved band of '{name}'."
        )
    if channel == "reserved" and radio.interference:
        raise SettingError(
            "radio.interference", 'is not modelled for channel = "reserved". Change one of the two.'
        )
    if radio.rates and channel != "own" and not is_fixed:
        raise SettingError(key("channel"), "has no effect, as radio.rates gives every rate. Remove it.")
    if group.transfer_limit and (channel != "shared" or radio.interference):
        raise SettingError(key("transfer_limit"), 'needs channel = "shared", without interference.')
    if group.frequency:
        radio.check_frequency(key("frequency"), group.frequency)
        if not (isinstance(radio.path_loss, ThreeGpp) or _meets_others(scenario, radio, name)):
            raise SettingError(
                key("frequency"), "has no effect without 3gpp path loss, interference or contention."
            )


def _meets_others(scenario: Scenario, radio: Radio, name: str) -> bool:
    return bool(radio.interference) or scenario.channels[name] == "contended"


def _split(scenario: Scenario, radio: Radio, name: str) -> tuple[float | None, int]:
    return scenario.nodes[name].bandwidth or radio.bandwidth, scenario.subchannels(name)
