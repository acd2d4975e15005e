"""Street graphs that OSMnx saved as GraphML."""

import re
from collections.abc import Mapping
from io import BufferedIOBase
from math import dist
from typing import Any

import networkx as nx

from vecsim.errors import InputError
from vecsim.inputs.plane import Plane, Point
from vecsim.inputs.roads.network import Road, Roads, mark_returns
from vecsim.inputs.roads.osm_tags import admits_cars, speed_mps
from vecsim.inputs.roads.projection import project

DIRECTIONS_APART_M = 0.01  # both directions of a street have the same line


def read_osmnx(stream: BufferedIOBase, plane: Plane) -> Roads:
    graph = nx.read_graphml(stream, force_multigraph=True)
    if "crs" not in graph.graph:
        raise InputError(
            "the graph has no 'crs' to tell metres from degrees. Save it with osmnx.save_graphml"
        )
    if not graph.is_directed():
        raise InputError("the graph is undirected, which loses its one-way streets. Save the directed graph")
    edges = [(start, end, tags) for start, end, tags in graph.edges(data=True) if admits_cars(tags)]
    shapes = [
        _shape(graph.nodes[start], graph.nodes[end], tags.get("geometry")) for start, end, tags in edges
    ]
    number = {node: i for i, node in enumerate(graph)}
    roads = [
        Road(number[start], number[end], shape, speed_mps(tags))
        for (start, end, tags), shape in zip(edges, project(shapes, graph.graph["crs"], plane), strict=True)
    ]
    mark_returns(roads, [(start, end) for start, end, _ in edges], DIRECTIONS_APART_M)
    return Roads(roads)


def _shape(start: Mapping[str, Any], end: Mapping[str, Any], geometry: str | None) -> list[Point]:
    first, last = ((float(node["x"]), float(node["y"])) for node in (start, end))
    line = _linestring(geometry) if geometry else [first, last]
    if dist(first, line[-1]) + dist(line[0], last) < dist(first, line[0]) + dist(line[-1], last):
        line.reverse()
    # Roads must meet exactly at their nodes, which a line may miss once junctions have been merged.
    return [first, *(point for point in line if point not in (first, last)), last]


def _linestring(text: str) -> list[Point]:
    match = re.fullmatch(r"LINESTRING(?: Z)? ?\((.+)\)", text.strip(), re.DOTALL)
    if not match:
        raise InputError(f"a road's geometry must be a LINESTRING, not '{text[:40]}'")
    return [(float(x), float(y)) for x, y, *_ in map(str.split, match[1].split(","))]
