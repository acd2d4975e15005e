"""The radio channel: the rate over a distance, and how far a link reaches."""

from math import inf

from vecsim import formulas
from vecsim.scenario.settings import PowerLaw, Radio

_FARTHEST_M = 1e9
_LEAST_SNR = 1.0  # 0 dB


class FixedRate:
    depends_on_distance = False
    k_factor = None  # of its fading

    def __init__(self, rate_bps: float) -> None:
        self._rate_bps = rate_bps

    def rate_bps(self, power_w: float, distance_m: float, fade: float = 1.0) -> float:
        return self._rate_bps

    def reach_m(self, power_w: float) -> float:
        return inf


class Shannon:
    def __init__(self, radio: Radio) -> None:
        assert radio.bandwidth is not None
        assert radio.noise is not None
        self._bandwidth_hz, self._noise_w = radio.bandwidth, radio.noise
        loss = radio.path_loss
        self._gain_at_1m = loss.gain if isinstance(loss, PowerLaw) else 1.0
        self._exponent = loss.exponent if isinstance(loss, PowerLaw) else 0.0
        self._gain_at_1m *= radio.fading.mean_gain if radio.fading else 1.0
        self.k_factor = getattr(radio.fading, "k_factor", 0.0) if radio.fading else None
        self.depends_on_distance = isinstance(loss, PowerLaw)
        self._least_bps = max(
            radio.min_rate, formulas.shannon_rate(radio.bandwidth, radio.min_snr or _LEAST_SNR)
        )
        self._reaches: dict[float, float] = {}

    def rate_bps(self, power_w: float, distance_m: float, fade: float = 1.0) -> float:
        gain = formulas.power_law_gain(distance_m, self._gain_at_1m, self._exponent)
        return formulas.shannon_rate(self._bandwidth_hz, formulas.snr(power_w, gain * fade, self._noise_w))

    def reach_m(self, power_w: float) -> float:
        """The greatest distance at which the link is usable, or -inf if it never is."""
        if power_w not in self._reaches:
            self._reaches[power_w] = self._bisect_reach(power_w)
        return self._reaches[power_w]

    def _bisect_reach(self, power_w: float) -> float:
        near, far = 0.0, _FARTHEST_M
        if self.rate_bps(power_w, near) < self._least_bps:
            return -inf
        if self.rate_bps(power_w, far) >= self._least_bps:
            return inf
        while near < (middle := (near + far) / 2) < far:
            near, far = (middle, far) if self.rate_bps(power_w, middle) >= self._least_bps else (near, middle)
        return near


Channel = FixedRate | Shannon


def build_channel(radio: Radio | None) -> Channel:
    if radio is None:
        return FixedRate(inf)
    return Shannon(radio) if radio.rate is None else FixedRate(radio.rate)
