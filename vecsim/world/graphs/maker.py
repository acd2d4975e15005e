"""Drawing the sizes of a task graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from vecsim.scenario.distributions import Distribution
from vecsim.scenario.workloads import StepSettings

if TYPE_CHECKING:
    from networkx import DiGraph


class GraphMaker:
    def __init__(
        self, steps: dict[str, StepSettings], draws: Callable[[Distribution, str], Iterator[float]]
    ) -> None:
        self._steps = {
            name: {
                size: draws(each, f"{size} of {name}")
                for size, each in (
                    ("cycles", step.cycles),
                    ("input_bits", step.input),
                    ("output_bits", step.output),
                )
            }
            for name, step in steps.items()
        }
        self._edges = [
            (earlier, name, draws(bits, f"bits from {earlier} to {name}"))
            for name, step in steps.items()
            for earlier, bits in step.after.items()
        ]

    def make(self) -> DiGraph[str]:
        import networkx as nx

        graph: DiGraph[str] = nx.DiGraph()
        for name, sizes in self._steps.items():
            graph.add_node(name, **{size: next(each) for size, each in sizes.items()})
        for earlier, later, bits in self._edges:
            graph.add_edge(earlier, later, bits=next(bits))
        nx.freeze(graph)
        return graph
