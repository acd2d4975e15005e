"""OpenStreetMap through OSMnx: its graphs saved as GraphML, and .osm extracts."""

from collections.abc import Mapping
from io import BufferedIOBase
from math import dist
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import shapely

from vecsim.errors import InputError
from vecsim.inputs.formats import import_geo
from vecsim.inputs.plane import Plane, Point
from vecsim.inputs.roads.network import Road, Roads, mark_returns
from vecsim.inputs.roads.osm_tags import ACCESS_KEYS, admits_cars, speed_mps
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
    return _roads(graph, plane)


def read_osm(stream: BufferedIOBase, plane: Plane) -> Roads:
    osmnx = import_geo("osmnx", "an .osm file")
    usual_tags = osmnx.settings.useful_tags_way
    osmnx.settings.useful_tags_way = [*usual_tags, *ACCESS_KEYS]
    try:
        with TemporaryDirectory(prefix="vecsim-") as folder:
            (path := Path(folder, "map.osm")).write_bytes(stream.read())  # OSMnx takes only a path
            graph = osmnx.graph_from_xml(path, simplify=False, retain_all=True)
    except ValueError as error:
        fix = "Export it again with every node of each way, as `osmium extract` does"
        raise InputError(f"the extract is empty or incomplete ({error}). {fix}") from None
    finally:
        osmnx.settings.useful_tags_way = usual_tags
    # Before ways are merged, or a street would be lost with the footpath that it runs into.
    graph.remove_edges_from(
        [edge[:3] for edge in graph.edges(keys=True, data=True) if not admits_cars(edge[3])]
    )
    return _roads(
        osmnx.simplify_graph(graph, edge_attrs_differ=["highway", "maxspeed"], remove_rings=False), plane
    )


def _roads(graph: Any, plane: Plane) -> Roads:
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


def _shape(start: Mapping[str, Any], end: Mapping[str, Any], geometry: Any) -> list[Point]:
    first, last = ((float(node["x"]), float(node["y"])) for node in (start, end))
    line = _linestring(geometry) if geometry else [first, last]
    if dist(first, line[-1]) + dist(line[0], last) < dist(first, line[0]) + dist(line[-1], last):
        line.reverse()
    # Roads must meet exactly at their nodes, which a line may miss once junctions have been merged.
    return [first, *(point for point in line if point not in (first, last)), last]


def _linestring(geometry: Any) -> list[Point]:
    line = shapely.from_wkt(geometry, on_invalid="ignore") if isinstance(geometry, str) else geometry
    if not isinstance(line, shapely.LineString):
        raise InputError(f"a road's geometry must be a LINESTRING, not '{str(geometry)[:40]}'")
    return [(x, y) for x, y in shapely.get_coordinates(line).tolist()]
