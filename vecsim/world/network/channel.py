"""The radio channel of one group of stations: its rate for a signal, and how far it reaches."""

from collections.abc import Callable
from math import inf
from typing import Final

from vecsim.formulas.propagation import FARTHEST_M
from vecsim.formulas.scalar import least_snr, power_law_gain, shannon_rate
from vecsim.scenario.nodes import NodeGroup
from vecsim.scenario.radio import PowerLaw, Radio, ThreeGpp

_BEYOND_ANY_M = 1e9
_LEAST_SNR = 1.0  # 0 dB
_SENSING_W = 10 ** (-85 / 10) / 1000
_NR_EFFICIENCY = 7.41  # bit/s for each hertz: 256QAM at NR's highest code rate

# How the transfers of a station get at its band.
OWN: Final = 0
SHARED: Final = 1
RESERVED: Final = 2
NOMA: Final = 3
CONTENDED: Final = 4
_ACCESS = {"own": OWN, "shared": SHARED, "reserved": RESERVED, "noma": NOMA, "contended": CONTENDED}


class Channel:
    """A fixed rate, whatever the signal."""

    def __init__(self, rate_bps: float) -> None:
        self._rate_bps = rate_bps
        self.varies = False  # with distance
        self.shadowed = False  # its gain is worked out for each second, and not from the distance alone
        self.fades = False
        self.k_factor = self.coherence_s = self.bandwidth_hz = 0.0  # where it has none
        self.mean_fade, self.noise_w, self.least_signal_w = 1.0, 0.0, 0.0
        self.access, self.subchannels, self.frequency_hz, self.sensing_w = OWN, 1, 0.0, 0.0

    def gain(self, distance_m: float) -> float:
        return 1.0

    def rate_bps(self, signal_w: float, interference_w: float) -> float:
        return self._rate_bps

    def reach_m(self, power_w: float) -> float:
        """The greatest distance at which a link can be usable, or -inf if it never is."""
        return inf

    def distance_at(self, least_gain: float) -> float:
        """The greatest that has this gain, or -inf if none has."""
        return inf


class Shannon(Channel):
    """With sub-channels, its bandwidth and its noise are those of one."""

    def __init__(self, radio: Radio, group: NodeGroup, own_law: Callable[[float], float] | None) -> None:
        assert radio.bandwidth
        super().__init__(0.0)
        self.subchannels = group.subchannels or radio.subchannels
        self.bandwidth_hz = bandwidth_hz = (group.bandwidth or radio.bandwidth) / self.subchannels
        self.frequency_hz = group.frequency or radio.frequency or 0.0
        self.sensing_w = radio.sensing or _SENSING_W
        density = radio.noise_density or (radio.noise or 0.0) / radio.bandwidth
        self.noise_w = (
            radio.noise if radio.noise and bandwidth_hz == radio.bandwidth else density * bandwidth_hz
        )
        if radio.fading:
            self.k_factor, self.mean_fade = getattr(radio.fading, "k_factor", 0.0), radio.fading.mean_gain
            self.fades, self.coherence_s = True, radio.fading.coherence_s or 0.0
        snr = max(radio.min_snr or _LEAST_SNR, least_snr(radio.min_rate, bandwidth_hz))
        self.least_signal_w = snr * self.noise_w / self.mean_fade
        self.shadowed = isinstance(radio.path_loss, ThreeGpp)
        self._most_bps = bandwidth_hz * (radio.max_efficiency or (_NR_EFFICIENCY if self.shadowed else inf))
        self.varies = radio.path_loss is not None and radio.path_loss.model != "none"
        loss, self._own_law = radio.path_loss, own_law
        self._gain_at_1m, self._exponent = (
            (loss.gain, loss.exponent) if isinstance(loss, PowerLaw) else (1.0, 0.0)
        )
        self._reaches: dict[float, float] = {}

    def gain(self, distance_m: float) -> float:
        if self._own_law is not None:
            return self._own_law(distance_m)
        return power_law_gain(distance_m, self._gain_at_1m, self._exponent)

    def rate_bps(self, signal_w: float, interference_w: float) -> float:
        rate_bps = shannon_rate(self.bandwidth_hz, signal_w / (self.noise_w + interference_w))
        return rate_bps if rate_bps < self._most_bps else self._most_bps

    def reach_m(self, power_w: float) -> float:
        if power_w not in self._reaches:
            self._reaches[power_w] = self.distance_at(self.least_signal_w / power_w)
        return self._reaches[power_w]

    def distance_at(self, least_gain: float) -> float:
        if self.shadowed:
            return FARTHEST_M
        near, far = 0.0, _BEYOND_ANY_M
        if self.gain(near) < least_gain:
            return -inf
        if self.gain(far) >= least_gain:
            return inf
        while near < (middle := (near + far) / 2) < far:
            near, far = (middle, far) if self.gain(middle) >= least_gain else (near, middle)
        return near


def build_channel(radio: Radio | None, group: NodeGroup, own_law: Callable[[float], float] | None) -> Channel:
    if radio is None or radio.bandwidth is None or group.rate:
        channel = Channel(group.rate or (radio and radio.rate) or inf)
    else:
        channel = Shannon(radio, group, own_law)
    channel.access = _ACCESS[group.channel or radio.channel] if radio else OWN
    return channel
