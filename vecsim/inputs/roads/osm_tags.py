"""What OpenStreetMap's tags say of a road. OSMnx writes a list where it merged ways whose tags differ."""

import re
from collections.abc import Mapping
from statistics import fmean

Tags = Mapping[str, object]

# The classes of road that cars may use, each with the speed to assume where none is mapped.
CLASS_KMH = {
    "motorway": 110,
    "motorway_link": 60,
    "trunk": 90,
    "trunk_link": 50,
    "primary": 50,
    "primary_link": 50,
    "secondary": 50,
    "secondary_link": 50,
    "tertiary": 50,
    "tertiary_link": 50,
    "unclassified": 40,
    "road": 40,
    "residential": 30,
    "service": 20,
    "living_street": 10,
}
ACCESS_KEYS = ("motorcar", "motor_vehicle", "vehicle", "access")  # the most specific that is set decides
_CLOSED = {"no", "private", "agricultural", "forestry", "bus", "psv", "emergency", "military"}
_SPEED = re.compile(r"(\d+(?:\.\d+)?) *(mph|km/h|kmh|kph)?")
_KMH_PER_MPH = 1.609344


def admits_cars(tags: Tags) -> bool:
    """Whether a car may drive the whole of the road."""
    classes = _values(tags, "highway")
    access = next(filter(None, (_values(tags, key) for key in ACCESS_KEYS)), list[str]())
    return (
        bool(classes)
        and all(name in CLASS_KMH for name in classes)
        and _CLOSED.isdisjoint(access)
        and "emergency_access" not in _values(tags, "service")
    )


def speed_mps(tags: Tags) -> float:
    """The speed added with OSMnx, else the limit, else that of the class. Lists are averaged."""
    by_class = [float(CLASS_KMH[name]) for name in _values(tags, "highway")]
    return fmean(_speeds_kmh(tags, "speed_kph") or _speeds_kmh(tags, "maxspeed") or by_class) / 3.6


def _speeds_kmh(tags: Tags, key: str) -> list[float]:
    matches = filter(None, map(_SPEED.fullmatch, _values(tags, key)))
    speeds = (float(match[1]) * (_KMH_PER_MPH if match[2] == "mph" else 1) for match in matches)
    return [speed for speed in speeds if speed]


def _values(tags: Tags, key: str) -> list[str]:
    # A comma between digits is a decimal comma.
    text = re.sub(r"(?<=\d),(?=\d)", ".", str(tags.get(key, "")).lower())
    return [value for part in re.split("[,;|]", text) if (value := part.strip("[]'\" ")) not in ("", "nan")]
