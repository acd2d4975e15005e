"""Which attempts are lost when a node, a link or a wire goes."""

from collections.abc import Collection, Iterable

from vecsim.world.nodes.node import Node
from vecsim.world.tasks.attempt import Attempt, lose_all
from vecsim.world.tasks.routes import COMPUTE, DOWNLINK, UPLINK


def node_changed(node: Node, event: str, now: float) -> None:
    if event == "leave":
        lose_all([each for each in node.attempts if _needs(each, node)], "server_left", now)
    elif event == "down":
        served = [each for each in node.attempts if each.link.vehicle is not node and _needs(each, node)]
        lose_all(served, "outage", now)
    if event in ("down", "link_down"):
        cut_off(
            [each for each in node.attempts if node in (each.link.vehicle, each.link.station)], "outage", now
        )


def cut_off(attempts: list[Attempt], reason: str, now: float) -> None:
    """Their radio link has broken. Once on the backhaul, work goes on and finds another station."""
    for attempt in attempts:
        if attempt.route.hands_over and attempt.phase == DOWNLINK:
            attempt.reroute(now)
    lose_all([each for each in attempts if not each.route.hands_over or each.phase <= UPLINK], reason, now)


def wires_cut(wires: Collection[object], wired: Iterable[Node], now: float) -> None:
    on_them = {each: None for node in wired for each in node.attempts if each.wire in wires}
    lose_all(list(on_them), "outage", now)


def _needs(attempt: Attempt, node: Node) -> bool:
    computes = node is attempt.route.server and attempt.phase <= COMPUTE
    return computes or node is attempt.link.vehicle or node is attempt.at
