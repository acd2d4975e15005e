"""SUMO networks. Each edge has nodes of its own, so that only the network's connections join it to others."""

from io import BufferedIOBase
from typing import Any
from xml import sax

from vecsim.inputs.plane import Plane, Point
from vecsim.inputs.roads.network import Road, Roads, mark_returns
from vecsim.inputs.roads.projection import project

DIRECTIONS_APART_M = 20.0  # at most, between the middle lanes of one two-way street
NO_PLACE = ("!", "-")  # no projection, and netconvert's --simple-projection, which PROJ does not know


def read_sumo(stream: BufferedIOBase, plane: Plane) -> Roads:
    from sumolib.net import NetReader

    reader = NetReader(withFoes=False)
    sax.parse(stream, reader)
    net = reader.getNet()
    lanes = {edge: found for edge in net.getEdges() if (found := list(filter(_admits_cars, edge.getLanes())))}
    # An edge's own shape and speed would count its pavements and cycle lanes.
    shapes = _on_plane([tuple(found[len(found) // 2].getShape()) for found in lanes.values()], net, plane)
    streets = {
        edge: Road(2 * i, 2 * i + 1, shape, max(lane.getSpeed() for lane in lanes[edge]))
        for i, (edge, shape) in enumerate(zip(lanes, shapes, strict=True))
    }
    junctions = [(edge.getFromNode().getID(), edge.getToNode().getID()) for edge in streets]
    mark_returns(streets.values(), junctions, DIRECTIONS_APART_M)
    turns = [
        street.turn_into(streets[onward])
        for edge, street in streets.items()
        for onward, connections in edge.getOutgoing().items()
        if any(map(_connects_cars, connections))
    ]
    return Roads([*streets.values(), *turns])


def _admits_cars(way: Any) -> bool:
    # sumolib takes allow="all" for the name of one more class of vehicle.
    return bool(way.allows("passenger") or way.allows("all"))


def _connects_cars(connection: Any) -> bool:
    return all(map(_admits_cars, (connection.getFromLane(), connection, connection.getToLane())))


def _on_plane(shapes: list[tuple[Point, ...]], net: Any, plane: Plane) -> list[tuple[Point, ...]]:
    # sumolib offers no public way to see the projection before it hands it to PROJ.
    if not shapes or (projection := net._location["projParameter"]) in NO_PLACE:
        return shapes
    east_m, north_m = net.getLocationOffset()[:2]
    if plane.fixed:
        return project(shapes, projection, plane, (east_m, north_m))
    plane.fix(projection, (east_m, north_m))
    plane.is_sumos = True
    return shapes
