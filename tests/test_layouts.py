"""The layouts of well-known data sets give their right values, and no unit is guessed."""

import gzip
import json
import sys
from datetime import datetime, timedelta
from math import inf

import numpy as np
import openpyxl
import pandas as pd
import pytest

import vecsim
from vecsim import InputError
from vecsim.inputs.plane import Plane
from vecsim.inputs.roads.files import read_network
from vecsim.inputs.roads.network import Kind
from vecsim.inputs.sites import read_sites
from vecsim.inputs.traffic.load import load_traffic

# At 45.401 degrees north, a thousandth of a degree east is a cos(lat) / sqrt(1 - e² sin²(lat)) π / 180,000.
EAST_M = 78.295


@pytest.fixture
def save(tmp_path):
    def save(content, name="log.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def load(save):
    return lambda content, name="log.csv", **options: load_traffic(save(content, name), Plane(), **options)


def table(header, *columns):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=False))


def car(header, times, xs):
    return table(f"id,{header}", ["a"] * len(times), times, xs, [4] * len(times))


def legs_m(vehicle):
    return np.hypot(np.diff(vehicle.xs), np.diff(vehicle.ys))


def test_interaction_is_in_milliseconds(load):
    times, xs = range(100, 900, 100), [700 + 1.5 * n for n in range(8)]
    text = table(
        "track_id,frame_id,timestamp_ms,agent_type,x,y", [3] * 8, range(8), times, "c" * 8, xs, "4" * 8
    )
    for columns in None, {"vehicle": "track_id", "time": "timestamp_ms"}:
        [vehicle] = load(text, columns=columns).vehicles
        assert (vehicle.name, vehicle.times.tolist()) == ("3", [n / 10 for n in range(8)])
        assert legs_m(vehicle) / np.diff(vehicle.times) == pytest.approx(15)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("time,x (ft),y (ft)", {}),
        ("time,X [FEET],Y [FEET]", {"coordinates": "metres"}),
        ("time,x_ft,y", {}),
        ("time,x,y\n,s,ft,ft", {}),
        ("time,eastFt,northFt", {"columns": {"x": "eastFt", "y": "northFt"}}),
        ("time,x in feet,y in feet", {"columns": ["vehicle", "time", "x", "y"]}),
        ("time,x,y", {"units": {"x": "ft", "y": "ft"}}),
        ("time,x_m,y_m", {"units": {"x": "ft", "y": "ft"}}),
    ],
)
def test_feet(load, header, options):
    [vehicle] = load(car(header, range(8), range(500, 900, 50)), **options).vehicles
    assert (vehicle.xs[0], vehicle.xs[-1], vehicle.ys[0]) == pytest.approx((152.4, 259.08, 1.2192))
    assert legs_m(vehicle) == pytest.approx(15.24)


def test_ngsim_asks_for_its_unit_though_its_speeds_would_pass(load):
    text = "Vehicle_ID,Frame_ID,Global_Time,Local_X,Local_Y\n"
    text += "2,1,1118846980200,12,500\n2,2,1118846980300,12,502\n"
    columns = {"time": "Global_Time", "x": "Local_X", "y": "Local_Y"}
    with pytest.raises(InputError, match=r"NGSIM.*'ft'.*`units`"):
        load(text, columns=columns, units={"time": "ms"})
    [vehicle] = load(text, columns=columns, units={"time": "ms", "x": "ft", "y": "ft"}).vehicles
    assert (vehicle.times.tolist(), legs_m(vehicle)) == ([0, 0.1], pytest.approx([0.6096]))


@pytest.mark.parametrize("columns", [None, {"time": "frame"}])
def test_highd_counts_frames(load, columns):
    text = car("frame,x,y", range(1, 9), [300 + 1.2 * n for n in range(8)])
    with pytest.raises(InputError, match=r"counts frames.*`frame_rate`"):
        load(text, columns=columns)
    [vehicle] = load(text, columns=columns, frame_rate=25).vehicles
    assert vehicle.times.tolist() == [n / 25 for n in range(8)]
    assert legs_m(vehicle) / np.diff(vehicle.times) == pytest.approx(30)


@pytest.mark.parametrize(
    ("heading", "step"),
    [
        *[(name, 2000) for name in ("timestampMs", "TIME_MS", "t (ms since start)", "millis", "ms_of_day")],
        *[(name, 2) for name in ("time_of_day", "day_time", "Time (UTC+1)", "min_time", "seconds_in_day")],
        ("time [µs]", 2_000_000),
        ("elapsed_min", 1 / 30),
    ],
)
def test_units_of_time_in_headings(load, heading, step):
    text = car(f"{heading},x_m,y_m", [0, step], [0, 30])
    assert load(text, columns={"time": heading}).vehicles[0].times.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("times", "xs", "message"),
    [
        ([0, 100, 200], [500, 501.5, 503], "over 0.015 m/s.*milliseconds"),
        ([0, 1, 2], [500, 550, 600], "typical speed is 50 m/s.*feet"),
        ([0, 1, 2], [500, 1400, 2300], "typical speed is 900 m/s.*minutes"),
        ([0, 0.005, 0.01], [500, 500.1, 500.2], "look like days"),
        ([83058, 83059, 83100], [500, 510, 520], "clock times"),
        (["000058", "000059", "000100"], [500, 510, 520], "clock times"),
    ],
)
def test_an_unlikely_reading_is_refused_unless_its_units_are_stated(load, times, xs, message):
    with pytest.raises(InputError, match=f"{message}.*`units`"):
        load(car("time,x,y", times, xs))
    for header, units in ("time_s,x_m,y_m", None), ("time,x,y", {"time": "s", "x": "m"}):
        [vehicle] = load(car(header, times, xs), units=units, max_speed_mps=999).vehicles
        assert vehicle.times == pytest.approx([float(time) - float(times[0]) for time in times])
        assert vehicle.xs.tolist() == xs


def test_parked_vehicles_need_no_unit(load):
    assert load(car("time,x,y", [0, 100], [500, 500])).duration_s == 100


def test_clock_times_without_colons(load):
    text = car("time,x_m,y_m", [10159, 10201], [0, 20])
    assert load(text, date_format="%H%M%S", start="010200").vehicles[0].xs.tolist() == [10, 20]
    text = car("date,time,x_m,y_m", ["20240305,235959", "20240306,1"], [0, 20])
    assert load(text, date_format="%H%M%S").duration_s == 2


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("time,x (px),y (px)", {}, "'px' is no unit that converts to m.*`units`"),
        ("time (10 ms),x,y", {}, "'10 ms' is no unit"),
        ("t_m,x,y", {"columns": {"time": "t_m"}}, "'m' is no unit that converts to s"),
        ("time,x,y", {"units": {"x": "fet"}}, "Did you mean 'feet'"),
        ("time,x,y", {"units": {"x": "s"}}, "'s' is no unit that converts to m"),
        ("time,x,y", {"units": {"lon": "deg"}}, "`units` names 'lon'"),
        ("time,x,y", {"units": {"time": "ms"}, "frame_rate": 25}, "Remove one"),
        ("time,x,y", {"frame_rate": 0}, "above 0"),
        ("time,x,y", {"sheet": "A"}, "for workbooks"),
        ("time,x,y", {"axis_order": "lat-lon"}, "column of points"),
    ],
)
def test_bad_units(load, header, options, message):
    with pytest.raises(InputError, match=message):
        load(car(header, [0, 1], [500, 510]), **options)


def test_typed_parquet(load):
    seconds = pd.to_timedelta([0, 1500], "ms")
    for times in seconds, pd.Timestamp("2024-03-05", tz="Europe/Rome") + seconds, np.float32([59.9, 61.4]):
        frame = pd.DataFrame({"id": pd.Categorical([7, 7]), "time": times, "x_m": [0, 9], "y_m": 0.5})
        [vehicle] = load(frame.assign(geometry=[[1], [2]]).to_parquet()).vehicles
        assert (vehicle.name, vehicle.times.tolist(), vehicle.xs.tolist()) == ("7", [0, 1.5], [0, 9])
    with pytest.raises(InputError, match="'x_m' holds list"):
        load(frame.assign(x_m=[[1], [2]]).to_parquet())


def points(spelling):
    return "".join(
        f"{taxi};2024-03-05 00:00:{1 + 7 * n:02}.25+01;POINT({spelling.format(n)})\n"
        for taxi in (156, 187)
        for n in range(8)
    )


def test_romes_points_have_the_latitude_first(load):
    columns = ["vehicle", "time", "position"]
    with pytest.raises(InputError, match=r"\(45.401 9.1\).*`axis_order`"):
        load(points("45.401 9.10{}"), columns=columns)
    for text, options in [
        (points("45.401 9.10{}"), {"axis_order": "lat-lon"}),
        (points("9.10{} 45.401"), {"axis_order": "lon-lat"}),
        (points("45.401 -122.10{}"), {}),  # no latitude is over 90
        (points("122.10{} 45.401"), {}),
    ]:
        traffic = load(text, columns=columns, **options)
        assert (len(traffic.vehicles), traffic.duration_s) == (2, 49)
        assert legs_m(traffic.vehicles[1]) == pytest.approx(EAST_M, abs=0.01)
    assert legs_m(load(points("5{}0 4"), columns=columns).vehicles[0]) == pytest.approx(10)
    with pytest.raises(InputError, match=r"line 1: position 'POINT\(4\)' is not POINT"):
        load(points("4"), columns=columns)


def test_portos_polylines(load):
    line = '"[[9.1,45.401],[9.101,45.401],[9.102,45.401]]"'
    rows = [f"{n},C,{70 + n % 2},{1372636800 + 100 * n},{line}\n" for n in range(10)] + [
        "11,C,70,1372636850,[]\n"
    ]
    traffic = load("TRIP_ID,CALL_TYPE,TAXI_ID,TIMESTAMP,POLYLINE\n" + "".join(rows))
    first, second = traffic.vehicles
    assert (len(first.times) + len(second.times), traffic.duration_s) == (30, 930)
    assert first.stays == tuple((start, start + 30) for start in range(0, 1000, 200))
    assert (first.times[:3].tolist(), legs_m(first)[:2]) == ([0, 15, 30], pytest.approx(EAST_M, abs=0.01))
    assert traffic.notes[0].endswith("no position: 1.")


def test_other_polylines_need_their_interval_and_break_between_trips(load):
    text = 'id,time_s,wkt\na,0,"LINESTRING(500 0, 510 0)"\na,3,"[[520, 0], [530, 0]]"\n'
    with pytest.raises(InputError, match=r"line 2.*`interval_s`"):
        load(text)
    assert load(text, interval_s=2).vehicles[0].stays == ((0, 2), (3, inf))


WALK = [(f"{9.1 + n / 2000:.4f}", f"06:00:{5 * n:02}") for n in range(12)]
GEOLIFE = "A walk\nWGS 84\nHeights\nSpare 3\n0,2,255,Way,0,0,2,84\n0\n"
GEOLIFE += "".join(f"45.401,{lon},0,400,45356.25,2024-03-05,{time}\n" for lon, time in WALK)
TRACK = "".join(f'<trkpt lat="45.401" lon="{lon}"><time>2024-03-05T{t}Z</time></trkpt>' for lon, t in WALK)


def gpx(*tracks, more=""):
    body = more + "".join(f"<trk><trkseg>{track}</trkseg></trk>" for track in tracks)
    return f'<?xml version="1.0"?>\n<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{body}</gpx>'


def geojson(geometries, properties=None, **more):
    pairs = zip(geometries, properties or [{"LON": "east"}] * len(geometries), strict=True)
    features = [{"type": "Feature", "properties": own, "geometry": geometry} for geometry, own in pairs]
    return json.dumps({"type": "FeatureCollection", **more, "features": features})


def point(*coordinates):
    return {"type": "Point", "coordinates": coordinates}


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("walk.plt", GEOLIFE, None),
        ("walk.txt", GEOLIFE, ["lat", "lon", "zero", "alt", "days", "date", "time"]),
        ("walk.gpx", gpx(TRACK), None),
        ("walk.gpx.gz", gzip.compress(gpx(TRACK).encode()), None),
        (
            "walk.json",
            geojson(
                [point(float(x), 45.401) for x, _ in WALK], [{"time": f"2024-03-05T{t}"} for _, t in WALK]
            ),
            None,
        ),
    ],
    ids=["geolife", "titles", "gpx", "gzipped", "geojson"],
)
def test_one_walk_in_several_formats(load, name, content, columns):
    [vehicle] = load(content, name, columns=columns).vehicles
    assert (vehicle.name, vehicle.times.tolist()) == ("walk", list(range(0, 60, 5)))
    assert legs_m(vehicle) == pytest.approx(EAST_M / 2, abs=0.01)


def test_each_gpx_track_is_a_vehicle(load):
    assert [vehicle.name for vehicle in load(gpx(TRACK, TRACK), "cab.gpx").vehicles] == ["cab-1", "cab-2"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_sites_from_open_data_portals(save, tmp_path):
    lons = [9.1 + n / 1000 for n in range(10)]
    rows = [["Masts"], [], ["Name", "Longitude", "Latitude"], *(["a, b\nc", lon, 45.401] for lon in lons)]
    for path, options in [
        (save(geojson([point(lon, 45.401, 120) for lon in lons]), "a.geojson"), {}),
        (save(gpx(more="".join(f'<wpt lat="45.401" lon="{lon}"/>' for lon in lons)), "a.gpx"), {}),
        (save(table("the_geom", [f"POINT ({lon} 45.401)" for lon in lons])), {"axis_order": "lon-lat"}),
        (workbook(tmp_path / "a.xlsx", Masts=rows), {}),
        (workbook(tmp_path / "b.xlsx", Notes=[["x", "y"], [900, 900]], Masts=rows), {"sheet": "Masts"}),
    ]:
        assert np.hypot(*np.diff(read_sites(path, Plane(), **options))) == pytest.approx(
            [EAST_M] * 9, abs=0.01
        )
    with pytest.raises(InputError, match="`sheet` to one of: Notes, Masts"):
        read_sites(path, Plane())


def test_geojson_in_another_system_is_converted(save):
    utm = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
    xs, _ = read_sites(save(geojson([point(500000, 0), point(500100, 0)], crs=utm)), Plane())
    assert np.diff(xs) == pytest.approx(100 / 0.9996, abs=1e-3)


def test_a_log_in_a_workbook(tmp_path):
    start = datetime(2024, 3, 5, 23, 59, 58)
    rows = [
        ["id", "time", "x (km)", "y (km)"],
        [7, start, 1.234, 0],
        [7, start + timedelta(seconds=2), 1.25, 0],
    ]
    frame = vecsim.read_traffic(workbook(tmp_path / "log.xlsx", Log=rows))
    assert frame.to_numpy().tolist() == [["7", 0, 1234, 0], ["7", 2, 1250, 0]]


def osm(*ways):
    nodes = "".join(f'<node id="{n}" lat="45.401" lon="9.10{n}"/>' for n in range(10))
    for number, (stops, tags) in enumerate(ways):
        nodes += f'<way id="{number}">' + "".join(f'<nd ref="{stop}"/>' for stop in stops)
        nodes += "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items()) + "</way>"
    return f'<osm version="0.6">{nodes}</osm>'


def test_an_osm_extract(save):
    street, closed = {"highway": "residential"}, {"highway": "primary", "motorcar": "no"}
    roads = read_network(
        save(osm((range(10), street), ([0, 9], closed), ([2, 5], {"building": "yes"}))), Plane()
    )
    assert [(road.kind, road.length_m) for road in roads.all] == [
        (kind, pytest.approx(9 * EAST_M, abs=0.1)) for kind in (Kind.STREET, Kind.RETURN)
    ]
    fast = {"highway": "primary", "oneway": "yes", "maxspeed": "72"}
    roads = read_network(save(osm((range(5), fast), (range(4, 10), {"highway": "footway"}))), Plane())
    assert [(road.speed_mps, road.length_m) for road in roads.all] == [
        pytest.approx((20, 4 * EAST_M), abs=0.1)
    ]
    with pytest.raises(InputError, match="every node of each way"):
        read_network(save(osm(([0, 99], street))), Plane())


def test_a_date_on_unix_times_needs_its_zone(load):
    text = car("time,x_m,y_m", range(1709618400, 1709618480, 10), range(0, 800, 100))
    with pytest.raises(InputError, match=r"no time zone\. Add the zone"):
        load(text, start="2024-03-05 06:00:20")
    traffic = load(text, start="2024-03-04 22:00:20-08:00")
    assert (traffic.duration_s, traffic.vehicles[0].xs[0]) == (50, 200)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\0\0\0\x0d\n\x09OSMHeader", "OpenStreetMap PBF.*osmium cat"),
        (b"\0\0\x27\x0a\0\0", "a shapefile.*ogr2ogr"),
        (b"SQLite format 3".ljust(68, b"\0") + b"GPKG", "a GeoPackage"),
        (b"PK\x03\x04" + bytes(26) + b"log.csv", "an archive.*Unpack"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        ('<kml xmlns="x"/>', "KML.*ogr2ogr"),
        ('[{"lon": 9}]', "JSON, but not GeoJSON"),
        ("$GPRMC,060000,A\n", "NMEA.*gpsbabel"),
        ("<masts/>", "<masts>, and is no table"),
        (b"PK\x03\x04" + bytes(26) + b"[Content_Types].xml", "no readable workbook"),
        (geojson([point(9, 45)])[:-9], "cut off or damaged"),
        (geojson([point(9, 45), None]), "point 2: lon"),
        (geojson([{"type": "LineString", "coordinates": [[9, 45], [9, 46]]}]), "feature 1 is a LineString"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', "DOCTYPE"),
        ('wkt\n"LINESTRING(500 0, 600 0)"\n', "several points"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_format_that_is_not_read_is_named(save, content, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        read_sites(save(content), Plane())


def test_without_the_geo_extra(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    monkeypatch.setitem(sys.modules, "osmnx", None)
    for read, content in (load_traffic, gpx(TRACK)), (read_network, osm()):
        with pytest.raises(InputError, match=r'log.csv: .*pip install "\.\[geo\]"'):
            read(save(content), Plane())
