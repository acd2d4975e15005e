"""A closed loop: each vehicle makes its next task only some time after its last one has ended."""

from collections.abc import Iterator

import simpy
from numpy.random import Generator

from vecsim import Process, WorldView


class ThinkTime(Process):
    def __init__(self, task_class: str = "job", mean_s: float = 1.0) -> None:
        self.task_class, self.mean_s = task_class, mean_s

    def run(self, env: simpy.Environment, world: WorldView) -> Iterator[simpy.Event]:
        vehicles = [name for name, node in world.nodes.items() if node.kind == "vehicle"]
        # With a stream for each vehicle, its pauses are the same under every policy.
        streams = zip(vehicles, self.rng.spawn(len(vehicles)), strict=True)
        yield env.all_of([env.process(self.loop(env, world, *each)) for each in streams])

    def loop(
        self, env: simpy.Environment, world: WorldView, vehicle: str, rng: Generator
    ) -> simpy.events.ProcessGenerator:
        while True:
            yield env.timeout(rng.exponential(self.mean_s))
            if world.nodes[vehicle].present:
                yield world.submit(vehicle, self.task_class)
