"""The run, as one policy instance may use it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vecsim.policy.context import Context

if TYPE_CHECKING:
    from vecsim.world.node import Node
    from vecsim.world.world import World


class RunContext(Context):
    def __init__(self, world: World, vehicle: Node | None) -> None:
        self._world, self._vehicle = world, vehicle
        self.run, self.cost, self.listener = world.run, world.cost, world.listener

    def now_s(self) -> float:
        return self._world.clock.now

    def battery_j(self) -> float:
        return self._vehicle.charge_j(self.now_s()) if self._vehicle else super().battery_j()

    def candidate_names(self) -> list[str]:
        return self._world.candidate_names

    def log(self, name: str, value: float, step: float) -> None:
        self._world.recorder.log.append(
            (self._vehicle.name if self._vehicle else None, self.now_s(), name, step, value)
        )

    def progress(self, share: float) -> None:
        self._world.gauge.policy(min(1.0, max(0.0, share)))
