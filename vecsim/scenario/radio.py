"""The [radio] and [backhaul] tables."""

from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, StrictBool, model_validator

from vecsim.errors import SettingError
from vecsim.scenario import units
from vecsim.scenario.fields import Fixed
from vecsim.scenario.plug_ins import OR_PLUG_IN, PlugIn
from vecsim.scenario.table import (
    DrawnPower,
    Moment,
    Outages,
    PositiveCount,
    Ratio,
    Table,
    Weight,
)

Rate = Annotated[float, Fixed(units.RATE, infinite=True)]
Bandwidth = Annotated[float, Fixed(units.BANDWIDTH)]
Frequency = Annotated[float, Fixed(units.FREQUENCY)]
Access = Literal["own", "shared", "reserved", "noma", "contended"]
Subchannels = Annotated[PositiveCount, Field(le=1024)]


class PowerLaw(Table):
    model: Literal["power-law"]
    gain: Ratio
    exponent: Annotated[float, Fixed(units.NUMBER)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.gain > 1:
            raise SettingError("gain", "is above 0 dB, so it would amplify. Write a loss of 40 dB as -40 dB.")
        if self.exponent > 10:
            raise SettingError("exponent", "must be at most 10. Real channels lie between 2 and 6.")
        return self


class NoPathLoss(Table):
    model: Literal["none"]


class _Coherence(Fixed):
    """A time, or "task"."""

    def read(self, raw: object) -> Any:
        try:
            return raw if raw == "task" else super().read(raw)
        except ValueError as error:
            raise ValueError(f'{error} Or write "task".') from None

    def write(self, value: Any) -> float | str:
        return "task" if value == "task" else super().write(value)


class Fading(Table):
    mean_gain: Ratio = 1.0
    coherence: Annotated[float | Literal["task"], _Coherence(units.TIME)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.coherence is None:
            fix = 'Give how long a fade lasts, such as "2 ms", or "task" to hold one for a whole task.'
            raise SettingError("coherence", f"missing. {fix}")
        return self

    @property
    def coherence_s(self) -> float | None:
        return self.coherence if isinstance(self.coherence, float) else None


class Rayleigh(Fading):
    model: Literal["rayleigh"]


class Rician(Fading):
    model: Literal["rician"]
    k_factor: Annotated[float, Fixed(units.RATIO, zero=True)]


class ThreeGpp(Table):
    model: Literal["3gpp-urban", "3gpp-highway"]
    shadowing: StrictBool = True
    state: Literal["los", "nlosv", "nlos"] | None = None
    trucks: Weight = 0.0
    buildings: StrictBool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.trucks > 1:
            raise SettingError("trucks", "must be at most 1. It is a share: write 30% as 0.3.")
        return self


PathLoss = Annotated[PowerLaw | NoPathLoss | ThreeGpp | PlugIn, Field(discriminator="model"), OR_PLUG_IN]


def _interference(raw: object) -> object:
    if not (isinstance(raw, bool) or raw == "held"):
        raise ValueError(f'expected true, false or "held", not {raw!r}.')
    return raw


class Radio(Table):
    home = "under [radio]"

    rate: Rate | None = None
    bandwidth: Bandwidth | None = None
    frequency: Frequency | None = None
    power: DrawnPower | None = None
    noise: Annotated[float, Fixed(units.POWER)] | None = None
    noise_density: Annotated[float, Fixed(units.POWER_DENSITY)] | None = None
    path_loss: PathLoss | None = None
    fading: Annotated[Rayleigh | Rician, Field(discriminator="model")] | None = None
    channel: Access = "own"
    subchannels: Subchannels = 1
    sensing: Annotated[float, Fixed(units.POWER)] | None = None
    max_efficiency: Annotated[float, Fixed(units.NUMBER, infinite=True)] | None = None
    rates: PlugIn | None = None
    interference: Annotated[bool | Literal["held"], PlainValidator(_interference)] = False
    reuse: PositiveCount = 1
    transmit_energy: StrictBool | None = None
    min_snr: Ratio | None = None
    min_rate: Annotated[float, Fixed(units.RATE, zero=True)] = 0.0
    broadcast_interval: Moment = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reuse > 1 and not self.interference:
            raise SettingError("reuse", "has no effect without interference = true.")
        if self.rates and self.interference:
            raise SettingError("interference", "has no effect, as radio.rates gives every rate. Remove it.")
        if self.transmit_energy and self.power is None:
            raise SettingError("power", 'missing. transmit_energy needs one, such as "0.2 W".')
        if self.frequency and not isinstance(self.path_loss, ThreeGpp):
            raise SettingError(
                "frequency", "has no effect: only the 3gpp models of path_loss use it. Remove it."
            )
        return self._check_shannon() if self.rate is None else self._check_fixed(self.rate)

    def _check_fixed(self, rate: float) -> Self:
        keys = "bandwidth noise noise_density path_loss fading min_snr interference max_efficiency rates"
        for key in keys.split():
            if getattr(self, key):
                raise SettingError(key, "has no effect beside a fixed radio.rate. Remove one of the two.")
        if self.min_rate > rate:
            raise SettingError("min_rate", "is above radio.rate, so no link could be used. Lower it.")
        return self

    def _check_shannon(self) -> Self:
        for key in ("bandwidth", "power", "path_loss"):
            if getattr(self, key) is None:
                raise SettingError(
                    key, "missing. Set bandwidth, power, noise and path_loss, or a fixed rate."
                )
        if (self.noise is None) == (self.noise_density is None):
            raise SettingError(
                "noise", 'set exactly one of noise and noise_density, such as noise = "-95 dBm".'
            )
        if self.max_efficiency and self.min_rate > self.max_efficiency * (self.bandwidth or 0):
            raise SettingError("min_rate", "is above what max_efficiency allows, so no link could be used.")
        self.check_frequency("frequency", self.frequency)
        return self

    def check_frequency(self, key: str, frequency_hz: float | None) -> None:
        if isinstance(self.path_loss, ThreeGpp) and not 0.5e9 <= (frequency_hz or 0) <= 100e9:
            raise SettingError(key, 'the 3gpp models need one from 0.5 to 100 GHz, such as "5.9 GHz".')


class Wiring(Table):
    """Wires between the members of two groups, or within one."""

    between: tuple[str, str]
    layout: Literal["all", "nearest", "chain", "ring"] = "all"
    rate: Rate = inf
    delay: Moment = 0.0
    outages: Outages | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.layout != "all" and (self.layout == "nearest") == (self.between[0] == self.between[1]):
            raise SettingError(
                "layout", "chain and ring join a group to itself, and nearest joins two groups."
            )
        return self
