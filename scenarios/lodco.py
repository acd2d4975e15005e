"""LODCO, and the greedy rule that it is compared with. Both choose a place and a clock or transmit power."""

from collections.abc import Iterator

from vecsim import Candidate, Decision, Decline, Part, Policy, Task, formulas

LEVELS = [10 ** (-step / 12) for step in range(49)]  # shares of the greatest clock or power


def options(task: Task, servers: list[Candidate], most_j: float) -> Iterator[tuple[float, float, Part]]:
    """The latency, energy and decision of each setting that meets the deadline within `most_j`."""
    for server in servers:
        full_j, snr = server.energy_j, server.snr
        for level in LEVELS:
            if server.local:
                part = Part(server, cpu_hz=level * server.cpu_hz)
                latency_s, energy_j = (
                    formulas.compute_time(task.cycles, level * server.cpu_hz),
                    level**2 * full_j,
                )
            else:
                part = Part(server, power_w=level * server.power_w)
                rate_bps = formulas.shannon_rate(server.bandwidth_hz, level * snr)
                latency_s = formulas.transfer_time(task.input_bits, rate_bps)
                energy_j = formulas.power_energy(level * server.power_w, latency_s)
            if latency_s > task.deadline_s:
                break
            if energy_j <= most_j:
                yield latency_s, energy_j, part


class Lodco(Policy):
    """Minimises V · cost + (θ − battery) · energy, so energy is dear while the battery is low."""

    needs = ("gain",)

    def __init__(
        self, v: float = 1.6e-4, least_j: float = 2e-5, most_j: float = 2e-3, drop_cost: float = 2e-3
    ):
        self.v, self.least_j, self.most_j, self.drop_cost = v, least_j, most_j, drop_cost
        self.theta_j = most_j + v * drop_cost / least_j

    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        shortfall_j = self.theta_j - self.battery_j
        best: tuple[float, Decision] = (self.v * self.drop_cost, Decline())
        for latency_s, energy_j, part in options(task, servers, self.most_j):
            if energy_j >= self.least_j and (value := self.v * latency_s + shortfall_j * energy_j) < best[0]:
                best = (value, part)
        return best[1]


class Greedy(Policy):
    """Takes the quickest setting that the battery can pay for now."""

    needs = ("gain",)

    def decide(self, task: Task, servers: list[Candidate]) -> Decision:
        quickest = min(options(task, servers, self.battery_j), key=lambda option: option[0], default=None)
        return quickest[2] if quickest else Decline()
