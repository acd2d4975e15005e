"""The nodes that make tasks."""

from vecsim.world.decisions.agent import Agent
from vecsim.world.nodes.node import Node


class Fleet:
    def __init__(self) -> None:
        self.agents: dict[Node, Agent] = {}
        self.present: dict[Node, None] = {}  # in the order in which they entered

    def changed(self, node: Node) -> None:
        if not node.present:
            self.present.pop(node, None)
        elif node in self.agents:
            self.present[node] = None
