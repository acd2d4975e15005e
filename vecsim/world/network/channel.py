"""The radio channel of one group of stations: its rate for a signal, and how far it reaches."""

from collections.abc import Callable
from math import inf

from vecsim.formulas.propagation import FARTHEST_M
from vecsim.formulas.scalar import least_snr, power_law_gain, shannon_rate
from vecsim.scenario.nodes import NodeGroup
from vecsim.scenario.radio import PowerLaw, Radio, ThreeGpp

_BEYOND_ANY_M = 1e9
_LEAST_SNR = 1.0  # 0 dB


class Channel:
    """A fixed rate, whatever the signal."""

    def __init__(self, rate_bps: float) -> None:
        self._rate_bps = rate_bps
        self.varies = False  # with distance
        self.shadowed = False  # its gain is worked out for each second, and not from the distance alone
        self.fades = False
        self.k_factor = self.coherence_s = self.bandwidth_hz = 0.0  # where it has none
        self.mean_fade, self.noise_w, self.least_signal_w = 1.0, 0.0, 0.0

    def gain(self, distance_m: float) -> float:
        return 1.0

    def rate_bps(self, signal_w: float, interference_w: float) -> float:
        return self._rate_bps

    def reach_m(self, power_w: float) -> float:
        """The greatest distance at which a link can be usable, or -inf if it never is."""
        return inf


class Shannon(Channel):
    def __init__(self, radio: Radio, bandwidth_hz: float, own_law: Callable[[float], float] | None) -> None:
        assert radio.bandwidth
        super().__init__(0.0)
        self.bandwidth_hz = bandwidth_hz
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
        return shannon_rate(self.bandwidth_hz, signal_w / (self.noise_w + interference_w))

    def reach_m(self, power_w: float) -> float:
        if power_w not in self._reaches:
            self._reaches[power_w] = (
                FARTHEST_M if self.shadowed else self._bisect_reach(self.least_signal_w / power_w)
            )
        return self._reaches[power_w]

    def _bisect_reach(self, least_gain: float) -> float:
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
        return Channel(group.rate or (radio and radio.rate) or inf)
    return Shannon(radio, group.bandwidth or radio.bandwidth, own_law)
