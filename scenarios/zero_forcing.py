"""A station with several antennas that tells its users apart by zero forcing."""

from math import hypot, sqrt

import numpy as np

from vecsim import Rates, Transmission, formulas


class ZeroForcing(Rates):
    """Each user's channel is a vector that fades a little from slot to slot.

    The station nulls all users, whether they send or not, so a user's SNR depends on its own power alone.
    It is for one station and vehicles that are always present, with no more of them than antennas.
    """

    def __init__(self, antennas: int, correlation: float, gain_at_1m: float, exponent: float, noise_w: float):
        self.antennas, self.correlation, self.noise_w = antennas, correlation, noise_w
        self.path_loss = gain_at_1m, exponent

    def on_slot(self, number: int) -> None:
        users = self.world.vehicles
        fresh = self.rng.normal(0, sqrt(0.5), (self.antennas, len(users), 2)) @ (1, 1j)
        kept = self.correlation
        self.fades = kept * self.fades + sqrt(1 - kept**2) * fresh if number else fresh
        [station] = (node for name, node in self.world.nodes.items() if name not in users)
        distances_m = [hypot(user.x_m - station.x_m, user.y_m - station.y_m) for user in users.values()]
        channel = self.fades * [sqrt(formulas.power_law_gain(each, *self.path_loss)) for each in distances_m]
        amplified_noise_w = self.noise_w * np.linalg.inv(channel.conj().T @ channel).diagonal().real
        self.published["snr_per_watt"] = dict(zip(users, (1 / amplified_noise_w).tolist(), strict=True))

    def rates(self, transfers: list[Transmission]) -> list[float]:
        snrs = self.published["snr_per_watt"]
        return [
            formulas.shannon_rate(each.bandwidth_hz, each.power_w * snrs[each.vehicle]) for each in transfers
        ]
