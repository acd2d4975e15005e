"""A vehicle's buffer of bits, which its CPU and its uplink drain together.

A buffered task is a split whose shares are settled late. Two attempts each set out with all of it, one
in the CPU's queue and one in the transmitter's. When together they have served it once, both are cut short.
"""

from __future__ import annotations

from math import inf
from typing import Final

from vecsim.formulas.scalar import NEVER_S
from vecsim.world.kernel.calendar import WORK, Timer
from vecsim.world.network.upload_control import control_of
from vecsim.world.nodes.node import Node
from vecsim.world.tasks.allocation import Allocation
from vecsim.world.tasks.attempt import Attempt, Join

_ROUNDING: Final = 1e-9  # a smaller share of a task counts as none


class BufferedPart(Attempt):
    __slots__ = ("kept_by", "partner")
    kept_by: Buffer | None  # for a task with no server to send to, which only the CPU drains
    partner: BufferedPart | None  # until their shares are settled

    def served(self, now: float) -> tuple[float, float]:
        """The share of the task so far, and how much more each second."""
        whole = self.cycles if self.route.local else self.input_bits
        if self.reason is not None or not whole:
            return 0.0, 0.0
        served, rate = self.resource.progress(self, now)
        return 1 - (self.amount - served) / whole, rate / whole

    def fire(self, now: float) -> None:
        """While it has a partner, it has served all by itself or has been refused."""
        if (partner := self.partner) is None or not (self.reason is None or self.route.local):
            super().fire(now)
        elif self.reason is not None:
            self._settle_shares(partner, 0.0)
            self._cut_short(now)
        else:
            self._settle_shares(partner, 1.0)
            partner._cut_short(now)
            super().fire(now)

    def meet(self, partner: BufferedPart, share: float, now: float) -> None:
        self._settle_shares(partner, share)
        # One with no share goes first, so that the other is the last to end.
        for part in [self, partner] if share < 0.5 else [partner, self]:
            if not part.has_ended():
                part._cut_short(now)

    def stop(self, reason: str, now: float) -> None:
        """What the vehicle has computed stays done, and the rest is the upload's to lose."""
        if (partner := self.partner) is None:
            super().stop(reason, now)
            return
        local, upload = (self, partner) if self.route.local else (partner, self)
        local._settle_shares(upload, min(local.served(now)[0], 1 - 2 * _ROUNDING))
        super().stop(reason, now)
        if self is upload and self.join.is_open():
            local._cut_short(now)

    def _begin(self, now: float) -> None:
        super()._begin(now)
        # Its energy is paid when it ends, as it depends on the share. This clock has it settled then.
        self._pay(0.0, 0.0, now)
        self.ran_hz = self.route.server.cpu.cpu_hz

    def _end(self, now: float) -> None:
        super()._end(now)
        if self.kept_by is not None:
            self.kept_by.forget(self)

    def _settle_shares(self, partner: BufferedPart, share: float) -> None:
        share = 0.0 if share < _ROUNDING else 1.0 if share > 1 - _ROUNDING else share
        self._resize(share)
        partner._resize(1 - share)

    def _resize(self, share: float) -> None:
        self.partner, self.allocation.share = None, share
        self.input_bits, self.output_bits = self.input_bits * share, self.output_bits * share
        self.cycles *= share
        self.payment = min(self.payment, self.route.payment(self.input_bits, self.cpu_hz))

    def _cut_short(self, now: float) -> None:
        if self.reason is None:  # or it was refused, and holds no resource
            self.resource.cancel(self, now)
        self.resource.calendar.cancel(self)
        if self.allocation.share:
            self.proceed(now)
        else:
            self.allocation.release(self)
            self._end(now)
            self.join.withdrawn(self)


class Buffer(Timer):
    """It fires when the two parts of a task meet, and whenever a rate changes that moves that moment."""

    def __init__(self, vehicle: Node) -> None:
        super().__init__()
        self._cpu, self._transmitter, self._calendar = vehicle.cpu, vehicle.transmitter, vehicle.cpu.calendar
        self._cpu.watchers[self] = control_of(self._transmitter, self._calendar).watchers[self] = None
        self._kept, self._kept_bits = 0, 0.0

    def keep(self, join: Join, attempts: list[Attempt], own: Allocation, now: float) -> None:
        attempts.append(part := _part(join, own))
        part.kept_by, self._kept, self._kept_bits = self, self._kept + 1, self._kept_bits + part.input_bits
        part.start(now)

    def forget(self, part: BufferedPart) -> None:
        self._kept -= 1
        self._kept_bits = self._kept_bits - part.input_bits if self._kept else 0.0

    def add(self, join: Join, attempts: list[Attempt], own: Allocation, sent: Allocation, now: float) -> None:
        local, upload = _part(join, own), _part(join, sent)
        local.partner, upload.partner = upload, local
        attempts += [local, upload]
        local.start(now)
        upload.start(now)
        self._calendar.set(self, now, WORK)

    def unsent_bits(self, now: float) -> float:
        """Those of the transmitter and those that are kept, less what the CPU has done of them."""
        bits = self._transmitter.unsent_bits(now) + self._kept_bits
        for local, upload in self._being_served():
            bits -= local.served(now)[0] * upload.input_bits
        for work in self._cpu.running() if self._kept else []:
            if isinstance(work, BufferedPart) and work.kept_by is self:
                bits -= work.served(now)[0] * work.input_bits
        return max(0.0, bits)

    def fire(self, now: float) -> None:
        first_s = inf
        for local, upload in self._being_served():
            (computed, by_cpu), (sent, by_radio) = local.served(now), upload.served(now)
            left = 1 - computed - sent
            due_s = now + left / (by_cpu + by_radio) if by_cpu or by_radio else inf
            if left < _ROUNDING or (due_s <= now and computed + sent > 0):
                local.meet(upload, computed / (computed + sent), now)
                self._calendar.set(self, now, WORK)
                return
            first_s = min(first_s, due_s if due_s > now else inf)
        if first_s < NEVER_S:
            self._calendar.set(self, first_s, WORK)

    def _being_served(self) -> list[tuple[BufferedPart, BufferedPart]]:
        pairs = []
        for work in self._cpu.running():
            if isinstance(work, BufferedPart) and work.route.local and work.partner is not None:
                pairs.append((work, work.partner))
        sending = self._transmitter.sending
        if isinstance(sending, BufferedPart) and (local := sending.partner) is not None:
            pairs += [] if (local, sending) in pairs else [(local, sending)]
        return pairs


def _part(join: Join, allocation: Allocation) -> BufferedPart:
    task, route = join.task, allocation.route
    stages = route.whole if task.output_bits else route.whole_empty
    part = BufferedPart(join, allocation, stages, task.input_bits, task.cycles, task.output_bits)
    part.partner = part.kept_by = None
    return part
