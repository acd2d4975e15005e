"""Drawing the sizes of a task graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from vecsim.scenario.workloads import StepSettings
from vecsim.world.kernel.streams import MemberDraws

if TYPE_CHECKING:
    from networkx import DiGraph


class StepSizes(NamedTuple):
    cycles: float
    input_bits: float
    output_bits: float
    after: dict[str, float]  # the bits that it takes from each earlier step
    is_last: bool


class GraphMaker:
    def __init__(self, steps: dict[str, StepSettings], draws: MemberDraws) -> None:
        self._sizes = {
            name: (
                draws.series(step.cycles, f"cycles of {name}"),
                draws.series(step.input, f"input_bits of {name}"),
                draws.series(step.output, f"output_bits of {name}"),
                {
                    each: draws.series(bits, f"bits from {each} to {name}")
                    for each, bits in step.after.items()
                },
            )
            for name, step in steps.items()
        }
        self._awaited = {earlier for step in steps.values() for earlier in step.after}

    def draw(self) -> dict[str, StepSizes]:
        return {
            name: StepSizes(
                next(cycles),
                next(bits),
                next(output),
                {earlier: next(each) for earlier, each in after.items()},
                name not in self._awaited,
            )
            for name, (cycles, bits, output, after) in self._sizes.items()
        }


def as_networkx(steps: dict[str, StepSizes]) -> DiGraph[str]:
    import networkx as nx

    graph: DiGraph[str] = nx.DiGraph()
    for name, step in steps.items():
        graph.add_node(name, cycles=step.cycles, input_bits=step.input_bits, output_bits=step.output_bits)
    for name, step in steps.items():
        for earlier, bits in step.after.items():
            graph.add_edge(earlier, name, bits=bits)
    nx.freeze(graph)
    return graph
