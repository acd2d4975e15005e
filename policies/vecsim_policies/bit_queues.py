"""The greedy rules for a buffer of bits: in each slot, empty it with one resource and then with the other."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from vecsim import Buffered, CentralPolicy, Decision, NodeView, Request, WorldView, formulas
from vecsim_policies.rules import nearest

if TYPE_CHECKING:
    import simpy


class _Greedy(CentralPolicy):
    """It buffers each task for the nearest server, and sets each vehicle's clock and power once a slot.

    The power is set from the channel of the slot before, as a vehicle learns that from its station.
    """

    needs = ("gain", "rounds")
    offloads_first: ClassVar[bool]

    def __init__(self) -> None:
        self._cycles_per_bit: dict[str, float] = {}  # of each vehicle's latest task
        self._last_snr: dict[str, float] = {}

    def decide_batch(self, requests: list[Request]) -> list[Decision]:
        for task, _ in requests:
            if task.input_bits:
                self._cycles_per_bit[task.vehicle] = task.cycles / task.input_bits
        return [Buffered(nearest(servers)) for _, servers in requests]

    def control(self, env: "simpy.Environment", world: WorldView) -> Iterator["simpy.Event"]:
        while True:
            yield world.next_round()
            for vehicle in world.vehicles.values():
                self._set(vehicle, world.slot_s)

    def _set(self, vehicle: NodeView, slot_s: float) -> None:
        if not (servers := vehicle.servers) or (server := nearest(servers)).local or not server.power_control:
            if vehicle.max_cpu_hz:
                vehicle.set_clock(vehicle.max_cpu_hz)  # it cannot choose, so it does all that it can
            return
        name, bits = vehicle.name, vehicle.unsent_bits
        per_watt = self.published.get("snr_per_watt", {})  # from a plug-in such as zero forcing
        present = per_watt[name] * vehicle.power_w if name in per_watt else server.snr
        snr, self._last_snr[name] = self._last_snr.get(name, present), present
        per_bit, wanted_bps = self._cycles_per_bit.get(name, 1.0), bits / slot_s
        most_sent_bps = formulas.shannon_rate(server.bandwidth_hz, snr)
        most_local_bps = vehicle.max_cpu_hz / per_bit
        if self.offloads_first:
            sent_bps = min(wanted_bps, most_sent_bps)
            local_bps = min(wanted_bps - sent_bps, most_local_bps)
        else:
            local_bps = min(wanted_bps, most_local_bps)
            sent_bps = min(wanted_bps - local_bps, most_sent_bps)
        clock_hz = local_bps * per_bit
        power_w = vehicle.power_w * formulas.least_snr(sent_bps, server.bandwidth_hz) / snr
        if vehicle.max_cpu_hz:
            vehicle.set_clock(clock_hz)
        vehicle.set_power(power_w)
        self.log(
            f"power set at {name}, W",
            power_w + formulas.compute_energy(clock_hz, 0, vehicle.capacitance, clock_hz),
        )
        self.log(f"buffer at {name}, kbit", bits / 1e3)


class LocalFirst(_Greedy):
    """Computes as much of its buffer as it can in each slot, and sends the rest."""

    offloads_first = False


class OffloadFirst(_Greedy):
    """Sends as much of its buffer as it can in each slot, and computes the rest."""

    offloads_first = True
