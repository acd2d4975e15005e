"""Road networks, places along them and routes through them, against geometry and hand calculation."""

import gzip
import pickle
import random
from collections import Counter
from itertools import chain, islice, pairwise, repeat, takewhile
from math import dist, inf, nan, pi

import networkx as nx
import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from vecsim.errors import InputError
from vecsim.inputs.plane import Plane
from vecsim.inputs.roads import files, osm_tags
from vecsim.inputs.roads.files import read_network
from vecsim.inputs.roads.generate import grid, highway, ring
from vecsim.inputs.roads.network import Road, Roads
from vecsim.inputs.roads.placement import distances_m, points_along
from vecsim.inputs.roads.routing import Router
from vecsim.inputs.roads.search import Search


def uniforms(seed):
    return iter(random.Random(seed).random, None)


def until(end_s, waypoints):
    return list(takewhile(lambda waypoint: waypoint[0] < end_s, waypoints))


def speeds(waypoints):
    return [dist(a[1:], b[1:]) / (b[0] - a[0]) for a, b in pairwise(waypoints)]


def close(found, expected, tolerance=1e-6):
    np.testing.assert_allclose(list(found), expected, rtol=0, atol=tolerance)


def evenly(count):
    return [(i + 0.5) / count for i in range(count)]


def test_a_grid_has_each_street_once():
    shapes = grid(3, 2, 100, 10).shapes()
    assert len(shapes) == 3 * 3 + 4 * 2
    assert {dist(*shape) for shape in shapes} == {100}
    close([np.min(shapes, axis=(0, 1)), np.max(shapes, axis=(0, 1))], [(0, 0), (300, 200)])
    assert set(points_along(grid(1, 1, 100, 10), evenly(4))) == {(50, 0), (50, 100), (0, 50), (100, 50)}


@pytest.mark.parametrize(("segments", "corners"), [(1, 17), (2, 9), (5, 5), (40, 2)])
def test_a_ring_has_segments_of_the_given_length_with_a_place_in_the_middle_of_each(segments, corners):
    roads = ring(400, [10] * segments)
    for shape, middle in zip(roads.shapes(), points_along(roads, evenly(segments)), strict=True):
        assert len(shape) == corners
        assert sum(dist(a, b) for a, b in pairwise(shape)) == approx(400)
        assert np.hypot(*shape.T) == approx(400 * segments / (2 * pi), rel=0.01)
        close(middle, (shape[corners // 2] + shape[(corners - 1) // 2]) / 2)


@pytest.mark.parametrize("two_way", [False, True])
def test_places_spread_evenly_along_a_highway(two_way):
    places = points_along(highway(100, [10, 20, 30], two_way), [0, *evenly(2), 1])
    close(places, [(0, 0), (75, 0), (225, 0), (300, 0)])


def test_the_distance_to_a_road_is_to_its_side_or_its_end():
    close(distances_m(grid(1, 1, 100, 10).all, [(30, 0), (40, 70), (-3, -4), (150, 20)]), [0, 30, 5, 50])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: grid(10**4, 10**4, 100, 10), "100,000 blocks"),
        (lambda: grid(2, 2, nan, 10), "finite points"),
        (lambda: highway(100, [10, 0], True), "speed"),
        (lambda: next(Router(ring(100, [10])).roam(uniforms(0), 0, inf)), "speed factor"),
        (lambda: Router(highway(100, [10], False)).roam(uniforms(0), 0, 1), "arrive and depart"),
        (lambda: Router(Roads([Road(0, 1, ((0, 0), (1, 0)), 1)])).trip(uniforms(0), 0, 1), "no route"),
    ],
)
def test_impossible_settings_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_highway_trip_goes_end_to_end_with_waypoints_only_where_the_speed_changes():
    router = Router(highway(100, [10, 10, 25], True))
    close(router.trip(repeat(0.2), 5, 2), [(5, 0, 0), (15, 200, 0), (17, 300, 0)])
    close(router.trip(repeat(0.7), 5, 2), [(5, 300, 5), (7, 200, 5), (17, 0, 5)])


def test_a_vehicle_roams_a_highway_to_the_end_and_back():
    waypoints = Router(highway(100, [10] * 30, True)).roam(chain([0.0], uniforms(1)), 0, 1)
    close(islice(waypoints, 5), [(0, 0, 0), (300, 3000, 0), (300.5, 3000, 5), (600.5, 0, 5), (601, 0, 0)])


@pytest.mark.parametrize(("limits", "lap_s"), [([10], 40), ([10, 20, 40], 70), ([10, 20] * 20, 1200)])
def test_a_ring_trip_is_one_lap(limits, lap_s):
    for seed in range(5):
        first, *_, last = Router(ring(400, limits)).trip(uniforms(seed), 3, 1)
        close(last, (3 + lap_s, *first[1:]))


def test_a_ring_starts_and_stays_in_its_steady_state():
    router = Router(ring(400, [10, 30]))  # the northern half takes 40 s of each lap's 53.3 s
    tracks = [np.array(until(300, router.roam(chain([u], uniforms(u)), 0, 1))) for u in evenly(100)]
    for time_s in (0, 17, 250):
        assert sum(np.interp(time_s, track[:, 0], track[:, 2]) > 0 for track in tracks) == approx(75, abs=1)


@pytest.mark.parametrize("block_m", [100, 5000])
def test_vehicles_keep_to_the_streets_and_speed_of_a_grid_and_reach_all_of_it(block_m):
    waypoints = list(islice(Router(grid(3, 3, block_m, 10)).roam(uniforms(2), 7, 1.5), 400))
    assert waypoints[0][0] == 7
    assert speeds(waypoints) == approx([15] * 399)
    for (_, ax, ay), (_, bx, by) in pairwise(waypoints):
        assert (ax == bx and ax % block_m == 0) or (ay == by and ay % block_m == 0)
    assert len({waypoint[1:] for waypoint in waypoints[1:]}) == 16


def test_trips_on_a_grid_are_direct_and_bounded():
    router = Router(grid(20, 20, 100, 10), trip_m=800)
    trips = [list(router.trip(uniforms(seed), 0, 1)) for seed in range(200)]
    for first, *_, last in trips:
        # Each end may be up to a block from the junction to which its side of the street leads.
        assert 0 < 10 * last[0] <= abs(last[1] - first[1]) + abs(last[2] - first[2]) + 400
    assert 800 < max(10 * trip[-1][0] for trip in trips) <= 1000


def test_the_fastest_road_beats_the_shortest():
    a, b, c = (0, 0), (300, 400), (600, 0)
    direct, bypass = Road(0, 2, (a, c), 5), [Road(0, 1, (a, b), 10), Road(1, 2, (b, c), 10)]
    assert Search([direct, *bypass], 5000).route(0, 2, uniforms(0)) == bypass
    parallel = Road(0, 2, (a, c), 7)
    assert Search([parallel, direct, *bypass], 5000).route(0, 2, uniforms(0)) == [parallel]


def test_tied_routes_spread_over_the_streets():
    search, draws = Search(grid(2, 2, 100.1, 13.9).all, 1000), uniforms(3)
    routes = Counter(tuple(road.end for road in search.route(0, 8, draws)) for _ in range(600))
    assert len(routes) == 6  # two steps east among four
    assert min(routes.values()) > 50


def test_a_vehicle_does_not_depend_on_the_others_or_on_pickling():
    roads = grid(8, 8, 100, 10)
    busy = Router(roads)
    for seed in range(20):
        until(300, busy.roam(uniforms(seed), 0, 1))
    alone = Router(pickle.loads(pickle.dumps(roads)))
    assert until(900, busy.roam(uniforms(99), 0, 1)) == until(900, alone.roam(uniforms(99), 0, 1))


UTM = "+proj=utm +zone=32 +ellps=WGS84 +datum=WGS84 +units=m +no_defs"


def sumo_edge(name, *lanes):
    rows = "".join(f'<lane id="{name}_{i}" length="100" {lane}/>' for i, lane in enumerate(lanes))
    return f'<edge id="{name}" from="{name[0]}" to="{name[1]}">{rows}</edge>'


def sumo_turn(start, end, lanes=(0, 0), more=""):
    ends = f'from="{start}" to="{end}" fromLane="{lanes[0]}" toLane="{lanes[1]}"'
    return f'<connection {ends} dir="s" state="M" {more}/>'


def sumo_net(projection="!"):
    """A one-way triangle abc. No car may turn into ba, beside ab. cd is a dead end; ae is for buses."""
    location = (
        f'netOffset="-500000,0" convBoundary="0,0,1,1" origBoundary="0,0,1,1" projParameter="{projection}"'
    )
    parts = [
        f"<location {location}/>",
        sumo_edge("ab", 'speed="10" shape="0,0 100,0"', 'speed="2" allow="pedestrian" shape="0,-9 100,-9"'),
        sumo_edge("ba", 'speed="10" shape="100,3 0,3"'),
        sumo_edge("bc", 'speed="20" allow="all" shape="105,0 105,100"'),
        sumo_edge("ca", 'speed="10" disallow="tram" shape="105,100 0,0"'),
        sumo_edge("cd", 'speed="10" shape="105,100 105,200"'),
        sumo_edge("ae", 'speed="10" allow="bus" shape="0,0 -100,0"'),
        *(sumo_turn(*pair.split()) for pair in ["ab bc", "bc ca", "ca ab", "bc cd", "ca ae", "ba ab"]),
        sumo_turn("ab", "ba", lanes=(1, 0)),
        sumo_turn("ca", "ba", more='disallow="passenger"'),
    ]
    return f'<net version="1.20">{"".join(parts)}</net>'.encode()


def osmnx_graph(crs="epsg:4326", nodes=((9, 0), (9.001, 0), (9.001, 0.001)), kind=nx.MultiDiGraph, bend=None):
    """On the equator, where 0.001 degrees are 111.32 m east and 110.57 m north."""
    graph = kind(**({"crs": crs} if crs else {}))
    graph.add_nodes_from((i, {"x": str(x), "y": str(y)}) for i, (x, y) in enumerate(nodes))
    graph.add_edges_from([(0, 1), (1, 0)], highway="residential", maxspeed="36")
    graph.add_edge(1, 2, highway="primary", **({"geometry": bend} if bend else {}))
    graph.add_edge(2, 0, highway="footway")
    return "\n".join(nx.generate_graphml(graph)).encode()


@pytest.fixture
def read(tmp_path):
    def read(content, plane=None):
        path = tmp_path / "my citt\u00e0.xml"
        path.write_bytes(content)
        return read_network(path, plane or Plane())

    return read


@pytest.mark.parametrize(
    "saved",
    [bytes, lambda net: b"\xef\xbb\xbf" + net, lambda net: gzip.compress(net[:9]) + gzip.compress(net[9:])],
)
def test_sumo_cars_keep_to_their_lanes_and_connections(read, saved):
    roads = read(saved(sumo_net()))
    assert [dist(*shape) for shape in roads.shapes()] == [100, 100, 145, 100]
    lap = [(0, 0, 0), (10.5, 105, 0), (15.5, 105, 100), (30, 0, 0)]
    waypoints = Router(roads, trip_m=1).roam(chain([0.0], uniforms(0)), 0, 1)
    close(islice(waypoints, 61), [lap[0]] + [(t + 30 * i, x, y) for i in range(20) for t, x, y in lap[1:]])


def test_sumo_trips_also_use_roads_with_no_way_back(read):
    router = Router(read(sumo_net()))
    trips = [list(router.trip(uniforms(seed), 0, 1)) for seed in range(100)]
    assert {round(speed, 6) for trip in trips for speed in speeds(trip)} == {10, 20}
    assert any(trip[0][2] == 3 for trip in trips)
    assert any(trip[-1][2] > 100 for trip in trips)


def test_a_sumo_network_fixes_the_plane_or_is_moved_onto_it(read):
    plane = Plane()
    close(read(sumo_net(UTM), plane).shapes()[0], [(0, 0), (100, 0)])
    # UTM is 0.9996 of true size on its central meridian, here 9 degrees east.
    close(read(osmnx_graph(), plane).shapes()[0], [(0, 0), (111.32 * 0.9996, 0)], 0.01)
    plane = Plane()
    plane.fix("+proj=aeqd +lon_0=9 +lat_0=0 +datum=WGS84", (7, 8))
    close(read(sumo_net(UTM), plane).shapes()[0], [(7, 8), (7 + 100 / 0.9996, 8)], 0.001)


def test_sumos_simple_projection_gives_no_place_on_earth(read):
    close(read(sumo_net("-"), plane := Plane()).shapes()[0], [(0, 0), (100, 0)])
    assert not plane.fixed


def test_roads_far_from_the_plane_are_refused(read):
    plane = Plane()
    plane.fix("+proj=utm +zone=37 +datum=WGS84")
    with pytest.raises(InputError, match="same place"):
        read(osmnx_graph(), plane)


@pytest.mark.parametrize("line", ["9.001 0, 9.002 0, 9.001 0.001", "9.001 0.001, 9.002 0, 9.001 0"])
def test_osmnx_roads_follow_their_geometry(read, line):
    roads = read(gzip.compress(osmnx_graph(bend=f"LINESTRING ({line})")))
    street, bent = roads.shapes()
    close(bent - street[0], [(111.32, 0), (222.64, 0), (111.32, 110.57)], 0.01)
    assert speeds(islice(Router(roads).roam(uniforms(0), 0, 1), 10)) == approx([10] * 9)


def test_a_projected_graph_gives_true_metres(read):
    roads = read(osmnx_graph("EPSG:32632", [(500000, 0), (500100, 0), (500100, 50)]))
    close([dist(*shape) for shape in roads.shapes()], [100 / 0.9996, 50 / 0.9996], 0.001)


@pytest.mark.parametrize(
    ("tags", "kmh"),
    [
        ({}, 30),
        ({"maxspeed": "45"}, 45),
        ({"maxspeed": "7,5"}, 7.5),
        ({"maxspeed": "25 mph"}, 40.2336),
        ({"maxspeed": "['30', '45']"}, 37.5),
        ({"maxspeed": "['signals', '50;70']"}, 60),
        ({"maxspeed": "0"}, 30),
        ({"maxspeed": "none", "highway": "motorway"}, 110),
        ({"highway": "['primary', 'residential']"}, 40),
        ({"maxspeed": "50", "speed_kph": "42.5"}, 42.5),
    ],
)
def test_osm_speeds(tags, kmh):
    assert osm_tags.speed_mps({"highway": "residential"} | tags) * 3.6 == approx(kmh)


@pytest.mark.parametrize(
    ("tags", "admitted"),
    [
        ({"highway": "service", "access": "destination"}, True),
        ({"highway": "service", "access": "no", "motorcar": "yes"}, True),
        ({"highway": "service", "access": "private"}, False),
        ({"highway": "primary", "motor_vehicle": "no"}, False),
        ({"highway": "['service', 'path']"}, False),
        ({}, False),
    ],
)
def test_osm_access(tags, admitted):
    assert osm_tags.admits_cars(tags) is admitted


BAD_FILES = {
    "is empty": b"",
    "not valid XML": b"x,y\n1,2\n",
    "root element is <fcd-export>": b"<fcd-export/>",
    "XML is cut off.*unclosed": sumo_net()[:-30],
    "XML is cut off": osmnx_graph()[:-30],
    "ends inside the gzip stream": gzip.compress(sumo_net())[:-30],
    "DOCTYPE": b'<!DOCTYPE net [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><net version="1.20">&b;</net>',
    "250 times its size": gzip.compress(b"<net>" + b" " * 20_000_000),
    "no road that cars may use": b'<net version="1.20"/>',
    "no road that cars": osmnx_graph().replace(b"residential", b"path").replace(b"primary", b"path"),
    "needs 'speed'": sumo_net().replace(b'speed="20"', b""),
    "speed must be finite and at least": sumo_net().replace(b'speed="20"', b'speed="-1"'),
    "finite points": sumo_net().replace(b"105,200", b"105,nan"),
    "not valid.*nonsense": sumo_net("+proj=nonsense"),
    "no 'crs'": osmnx_graph(crs=None),
    "undirected": osmnx_graph(kind=nx.MultiGraph),
    "no place on Earth": osmnx_graph(nodes=[(500000, 0), (500100, 0), (500100, 50)]),
    "must be a LINESTRING": osmnx_graph(bend="POINT (9 0)"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_by_name_and_cause(read, cause):
    with pytest.raises(InputError, match=f"my citt.*xml[:,] .*{cause}"):
        read(BAD_FILES[cause])


def test_a_missing_or_huge_file_is_refused(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"gone\.xml: cannot be read"):
        read_network(tmp_path / "gone.xml", Plane())
    monkeypatch.setattr(files, "MOST_BYTES", 100_000)
    with pytest.raises(InputError, match="Cut out the area"):
        read(sumo_net() + b" " * 100_000)
