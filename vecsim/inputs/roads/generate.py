"""Road networks that need no file."""

from collections.abc import Sequence
from itertools import product
from math import ceil, cos, pi, sin, tau

from vecsim.errors import InputError
from vecsim.inputs.roads.network import Kind, Road, Roads

MOST_PIECES = 100_000  # blocks of a grid, or segments of a highway or ring
CARRIAGEWAYS_APART_M = 5.0
LEAST_RING_CORNERS = 16  # keeps a ring within 2% of a circle; each corner costs every vehicle a waypoint


def grid(columns: int, rows: int, block_m: float, speed_mps: float) -> Roads:
    """Square blocks with two-way streets round each, north and east of the origin."""
    _check_count(columns * rows, "blocks")
    points = [(x * block_m, y * block_m) for y, x in product(range(rows + 1), range(columns + 1))]
    width, nodes = columns + 1, range(len(points))
    eastward = [(node, node + 1) for node in nodes if node % width < columns]
    northward = [(node, node + width) for node in nodes[:-width]]
    streets = [Road(a, b, (points[a], points[b]), speed_mps) for a, b in eastward + northward]
    returns = [Road(road.end, road.start, road.shape[::-1], speed_mps, Kind.RETURN) for road in streets]
    return Roads(streets + returns)


def highway(segment_m: float, speeds_mps: Sequence[float], two_way: bool) -> Roads:
    """Along the x axis from the origin. A segment has the same speed in both directions."""
    _check_count(len(speeds_mps), "segments")
    out = [
        Road(i, i + 1, ((i * segment_m, 0.0), ((i + 1) * segment_m, 0.0)), speed)
        for i, speed in enumerate(speeds_mps)
    ]
    if not two_way:
        return Roads(out, [out])
    back = [_opposite(road, start) for start, road in enumerate(reversed(out), len(out) + 1)]
    return Roads([*out, out[-1].turn_into(back[0]), *back, back[-1].turn_into(out[0])], [out, back])


def _opposite(segment: Road, start: int) -> Road:
    """The other carriageway, from the node `start`."""
    shape = tuple((x, CARRIAGEWAYS_APART_M) for x, _ in reversed(segment.shape))
    return Road(start, start + 1, shape, segment.speed_mps, Kind.RETURN)


def ring(segment_m: float, speeds_mps: Sequence[float]) -> Roads:
    """A regular polygon round the origin, driven anticlockwise from the positive x axis."""
    segments = len(speeds_mps)
    _check_count(segments, "segments")
    sides = ceil(LEAST_RING_CORNERS / segments)  # of each segment
    corners = sides * segments
    radius_m = segment_m / sides / (2 * sin(pi / corners))
    points = [(radius_m * cos(tau * i / corners), radius_m * sin(tau * i / corners)) for i in range(corners)]
    points.append(points[0])
    lap = [
        Road(i, (i + 1) % segments, tuple(points[i * sides : (i + 1) * sides + 1]), speed)
        for i, speed in enumerate(speeds_mps)
    ]
    return Roads(lap, [lap])


def _check_count(count: int, pieces: str) -> None:
    if count > MOST_PIECES:
        raise InputError(f"there can be at most {MOST_PIECES:,} {pieces}, not {count:,}")
