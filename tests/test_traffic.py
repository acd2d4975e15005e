"""Every traffic format gives the same vehicles, and the rules of presence hold."""

import gzip
import pickle
from math import inf

import pandas as pd
import pytest

import vecsim
from vecsim import InputError
from vecsim.inputs.plane import Plane
from vecsim.inputs.tables import delimited
from vecsim.inputs.traffic import recording
from vecsim.inputs.traffic.load import load_traffic, traffic_files

# Step 0 is empty. b comes before a in the file, and a person shares a's name.
STEPS = {0: {}, 1: {"b": 900, "a": 500}, 2: {"b": 890, "a": 510}, 3: {"b": 880}}
EXPECTED = [("a", [1, 2], [500, 510], ((1, 2),)), ("b", [1, 2, 3], [900, 890, 880], ((1, inf),))]


def fcd(steps=STEPS, time=str, options=""):
    text = f"<!-- <sumoConfiguration>{options}</sumoConfiguration> -->\n<fcd-export>\n"
    for step, vehicles in steps.items():
        text += f'<timestep time="{time(step)}">\n<person id="a" x="1" y="1"/>\n'
        text += "".join(f'<vehicle id="{name}" x="{x}" y="0"/>\n' for name, x in vehicles.items())
        text += "</timestep>\n"
    return text + "</fcd-export>\n"


SUMO_CSV = """timestep_time;person_id;person_x;person_y;person_lane;person_edge
0.00;;;;;
1.00;a;1.00;1.00;;e
1.00;b;900.00;0.00;e_0;
1.00;a;500.00;0.00;e_0;
2.00;b;890.00;0.00;e_0;
2.00;a;510.00;0.00;e_0;
3.00;b;880.00;0.00;e_0;
"""
NS2 = """$node_(0) set X_ 900
$node_(0) set Y_ 0
$ns_ at 1.0 "$node_(0) setdest 900 0 10"
$node_(1) set X_ 500
$node_(1) set Y_ 0
$ns_ at 1.0 "$node_(1) setdest 500 0 10"
$ns_ at 2.0 "$node_(0) setdest 890 0 10"
$ns_ at 2.0 "$node_(1) setdest 510 0 10"
$ns_ at 3.0 "$node_(0) setdest 880 0 10"
"""


@pytest.fixture(params=[1, 500], ids=["as if long", "short"])
def load(tmp_path, request, monkeypatch):
    monkeypatch.setattr(delimited, "FEW_ROWS", request.param)

    def load(content, **options):
        path = tmp_path / "my mobility"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_traffic(path, Plane(), **options)

    return load


def facts(traffic):
    return [(v.name, v.times.tolist(), v.xs.tolist(), v.stays) for v in traffic.vehicles]


def log(**vehicles):
    rows = [f"{name},{time},{x},0\n" for name, fixes in vehicles.items() for time, x in fixes]
    return "vehicle,time,x_m,y_m\n" + "".join(rows)


def driving(times):
    return [(time, 10 * time) for time in times]


@pytest.mark.parametrize(
    "content",
    [
        fcd(),
        fcd(time=lambda step: 25200 + step),
        fcd(time=["23:59:59", "24:00:00", "1:00:00:01", "1:00:00:02"].__getitem__),
        "\ufeff" + fcd().replace("\n", "\r\n"),
        gzip.compress(fcd()[:20].encode()) + gzip.compress(fcd()[20:].encode()),
        SUMO_CSV,
        SUMO_CSV.replace("person_", "").replace("timestep_", "").replace(";", ","),
        "Run 7\n\n" + SUMO_CSV.replace(".", ",").replace("person_", "PERSON_"),
        gzip.compress(SUMO_CSV.encode()),
        SUMO_CSV.replace("person_", "timestep_person_"),
    ],
    ids=["xml", "late", "midnight", "windows", "two members", "csv", "plain", "spreadsheet", "gz", "full"],
)
def test_forms_agree(load, content):
    traffic = pickle.loads(pickle.dumps(load(content)))
    assert (facts(traffic), traffic.duration_s, traffic.notes) == (EXPECTED, 3, [])


def test_parquet(load, tmp_path):
    (tmp_path / "fcd.csv").write_text(SUMO_CSV)
    content = pd.read_csv(tmp_path / "fcd.csv", sep=";").to_parquet()
    assert facts(load(content)) == EXPECTED
    with pytest.raises(InputError, match="cut off"):
        load(content[:-20])


def test_ns2_export_takes_names_from_its_activity_file(load, tmp_path):
    assert [vehicle.name for vehicle in load(NS2).vehicles] == ["0", "1"]
    assert facts(load(NS2.replace("(0)", "(b)").replace("(1)", "(a)"))) == EXPECTED  # --orig-ids
    activity = tmp_path / "my activity"
    activity.write_text('$ns_ at 1 "$g(0) start"; # SUMO-ID: b\n$ns_ at 9 "$g(1) stop"; # SUMO-ID: a\n')
    assert facts(load(NS2)) == EXPECTED
    assert traffic_files(tmp_path / "my mobility")[1:] == [activity]


def test_other_ns2_files_are_played(load, tmp_path):
    # It waits 2 s, drives 4 s at 5 m/s, then turns back at 10 m/s.
    text = "$node_(0) set X_ 0\n$node_(0) set Y_ 0\n"
    text += '$ns_ at 2 "$node_(0) setdest 100 0 5"\n$ns_ at 6 "$node_(0) setdest 0 0 10"\n'
    assert facts(load(text)) == [("0", [0, 2, 6, 8], [0, 0, 20, 0], ((0, inf),))]
    (tmp_path / "my activity").write_text('$ns_ at 3 "$g(0) start"\n')
    assert facts(load(text)) == [("0", [3, 6, 8], [5, 20, 0], ((3, inf),))]


START = "$node_(0) set X_ 500\n$node_(0) set Y_ 0\n"


def setdests(*moves):
    return "".join(f'$ns_ at {time} "$node_(0) setdest {x} 0 {speed}"\n' for time, x, speed in moves)


def test_an_ns2_node_jumps_when_its_position_is_set(load):
    jump = '$ns_ at 20 "$node_(0) set X_ 150"\n$ns_ at 20 "$node_(0) set Y_ 40"\n'
    [node] = load(START + setdests((0, 900, 10)) + jump + setdests((30, 150, 8))).vehicles
    assert node.times.tolist() == [0, 19.999999, 20, 30, 35]
    assert node.xs == pytest.approx([500, 700, 150, 150, 150], abs=1e-4)
    assert (node.ys.tolist(), node.stays) == (pytest.approx([0, 0, 40, 40, 0], abs=1e-4), ((0, inf),))


@pytest.mark.parametrize("more", [[], [(33, 600, 0)]])
def test_an_ns2_trace_that_begins_with_a_pause_is_played(load, more):
    [node] = load(START + setdests((0, 500, 0), (10, 600, 5), *more)).vehicles
    assert (node.times[:3].tolist(), node.xs[:3].tolist()) == ([0, 10, 30], [500, 500, 600])


def test_the_meaning_of_setdest_can_be_stated(load):
    text = START + setdests((0, 500, 0), (10, 600, 20), (20, 700, 20))
    with pytest.raises(InputError, match="option `setdest`"):
        load(text)
    assert load(text, setdest="position").vehicles[0].times.tolist() == [0, 10, 20]
    assert load(text, setdest="destination").vehicles[0].times.tolist() == [0, 10, 15, 20, 25]
    assert load(NS2, setdest="destination").duration_s == 4


def test_degrees_become_metres(load):
    # A ten-thousandth of a degree along the equator is 2 pi 6378137 m / 3600000.
    steps = {0: {"a": 10}, 1: {"a": 10.0001}}
    table = "id,time,x,y\na,0,10,0\na,1,10.0001,0\n"
    geo = '<fcd-output.geo value="true"/>'
    metadata = f"<fcd-export><metadata><sumoConfiguration>{geo}</sumoConfiguration></metadata>"
    for traffic in (
        load(fcd(steps, options=geo)),
        load(metadata + fcd(steps).partition("<fcd-export>")[2]),
        load(table, coordinates="degrees"),
        load(table.replace("x,y", "Longitude,Latitude")),
    ):
        assert traffic.vehicles[0].xs == pytest.approx([0, 11.132], abs=1e-3)
    assert load(fcd(steps)).vehicles[0].xs[0] == 10
    with pytest.raises(InputError, match=r"metres or degrees.*`coordinates`"):
        load(table)


def test_a_gap_ends_a_stay(load):
    text = log(a=driving([0, 1, 2, 4, 20, 40, 41]), b=driving([49, 50]), c=driving([50]))
    assert [v.stays for v in load(text).vehicles] == [((0, 4), (40, 41)), ((49, inf),), ((50, inf),)]
    assert load(text, max_gap_s=20).vehicles[0].stays == ((0, 41),)


def test_a_vehicle_that_misses_a_simulation_step_is_absent(load):
    steps = {time: {} if time == 3 else {"a": time} for time in range(7)}
    assert load(fcd(steps)).vehicles[0].stays == ((0, 2), (4, inf))


@pytest.mark.parametrize("wild", [[0], [4], [9], [3, 4], [1, 3]])
def test_wild_fixes_are_dropped(load, wild):
    traffic = load(log(a=[(time, 9000 if time in wild else x) for time, x in driving(range(10))]))
    assert traffic.vehicles[0].xs.tolist() == [10 * time for time in range(10) if time not in wild]
    assert traffic.notes[0].endswith(f"wild fixes dropped: {len(wild)}.")


def test_a_lasting_leap_starts_a_new_stay(load):
    text = log(a=[(time, 0 if time < 5 else 500) for time in range(10)])
    assert load(text).vehicles[0].stays == ((0, 4), (5, inf))
    assert load(text, max_speed_mps=600).vehicles[0].stays == ((0, inf),)


def test_a_window_shifts_time_and_cuts_legs(load):
    text = log(a=driving([0, 10, 20, 30, 40]), b=driving([0, 10]), c=driving([0, 5]), d=driving([30, 40]))
    traffic = load(text, start=8, end="00:00:25")
    assert traffic.duration_s == 17
    assert facts(traffic) == [
        ("a", [0, 2, 12, 17], [80, 100, 200, 250], ((0, inf),)),
        ("b", [0, 2], [80, 100], ((0, 2),)),
    ]


def test_only_samples_near_the_window_are_kept(load, monkeypatch):
    monkeypatch.setattr(recording, "MAX_SAMPLES", 2000)
    text = fcd({time: {"a": time} for time in range(5000)})
    assert facts(load(text, start=2500, end=2501)) == [("a", [0, 1], [2500, 2501], ((0, inf),))]
    with pytest.raises(InputError, match="limit of 2,000"):
        load(text)


@pytest.mark.parametrize(
    "content",
    [fcd()[:-30], gzip.compress(fcd().encode(), 0)[:-40], SUMO_CSV[:-1], NS2 + "$ns_ at 3.0"],
    ids=["xml", "gzip", "csv", "ns-2"],
)
def test_a_cut_file_is_read_only_up_to_a_stated_end(load, content):
    for end in None, 3:
        with pytest.raises(InputError, match=r"cut off.*`end` to 2 or less"):
            load(content, end=end)
    assert [(v.times.tolist(), v.stays) for v in load(content, end=2).vehicles] == [([1, 2], ((1, inf),))] * 2


@pytest.mark.parametrize(
    ("first", "second", "date_format"),
    [
        ("2008-02-13 23:59:58", "2008-02-14 00:00:03", None),
        ("2008-02-13T23:59:58+01:00", "2008-02-13T23:00:03Z", None),
        ("13.02.2008 23:59:58", "14.02.2008 00:00:03", None),
        ("2/12/2008 11:59:58 PM", "2/13/2008 12:00:03 AM", None),
        ("20080213T235958Z", "20080214T000003Z", None),
        ("13/02/08 23:59:58 GMT", "14/02/08 01:00:03 +01", None),
        ("13 Feb 2008 23:59:58", "14 Feb 2008 00:00:03", None),
        ("01/02/2008 23:59:58", "02/02/2008 00:00:03", "%d/%m/%Y %H:%M:%S"),
        ("1211000000000", "1211000005000", "ms"),
    ],
)
def test_date_spellings(load, first, second, date_format):
    traffic = load(log(a=[(first, 0), (second, 1)]), date_format=date_format, start=first)
    assert traffic.vehicles[0].times.tolist() == [0, 5]


def test_a_folder_of_logs_without_headers(tmp_path):
    (tmp_path / "zoë.txt").write_text("0 10.0001 1 1005\n0 10.0001 1 1005\n0 0 1 1003\n0 10 0 1000\n")
    (tmp_path / "empty.txt").touch()
    (tmp_path / "README").write_text("Taxis")
    with pytest.warns(UserWarning, match="(empty|wild|duplicate).*: 1") as notes:
        frame = vecsim.read_traffic(str(tmp_path), columns=["lat", "lon", "occupied", "time"])
    assert (len(notes), len(traffic_files(tmp_path))) == (3, 2)
    assert list(frame) == ["vehicle", "time_s", "x_m", "y_m"]
    frame["x_m"] -= frame["x_m"][0]
    assert frame.round(2).to_numpy().tolist() == [["zoë", 0, 0, 0], ["zoë", 5, 11.13, 0]]


def test_named_columns_and_a_separate_date(load):
    text = "id,Plate,Date,At,x_m,y_m\n1,007,2008-02-13,23:59:58,0,0\n2,007,2008-02-14,00:00:03,9,0\n"
    assert facts(load(text, columns={"vehicle": "plate", "time": "At"})) == [
        ("007", [0, 5], [0, 9], ((0, inf),))
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (b"\x89PNG\r\n", {}, "not UTF-8"),
        ("<net/>", {}, "<net>, not the <fcd-export>"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><fcd-export/>', {}, "entity"),
        (gzip.compress(b"<fcd-export>" + b" " * 20_000_000), {}, "250 times"),
        ("x" * 1_100_000, {}, "longer than"),
        (fcd().replace(' y="0"', ""), {}, "line 8: the attribute 'y'"),
        (fcd({0: {}, 1: {}}), {}, "no vehicles"),
        (fcd(), {"start": 2, "end": 1}, "before `end`"),
        (fcd(), {"start": 50}, "no vehicles between"),
        (fcd(), {"start": "2008-02-02 13:30"}, "is a date"),
        (fcd(), {"max_gap_s": float("nan")}, "above 0"),
        (fcd(), {"coordinates": "meters"}, "Did you mean 'metres'"),
        (fcd(), {"coordinates": "degrees"}, "no longitude"),
        (SUMO_CSV.replace("person_lane", "other"), {}, "persons"),
        (NS2.replace("setdest 890", "fly 890"), {}, "line 7"),
        (NS2.replace(" 900", " 13").replace(" 8", " 13.").replace(" 5", " 13."), {}, "metres or degrees"),
        (log(a=[(0, 0), (1, 9)], Total=[(1, 9)]), {}, "line 4.*totals"),
        (log(a=[("9" * 400 + ":00", 0)]), {}, "line 2.*not a time"),
        (log(a=[(0, 0)], b=[(1, 9)]), {}, "number the rows"),
        (log(a=[(0, 0), ("", 9)]), {}, "line 3: time '' is empty"),
        ("1,0,5,5\n", {}, "no header.*`columns`"),
        ("1,0,5,5\n", {"columns": ["time", "x", "y"]}, "4 columns"),
        (log(a=[(0, 0)]), {"columns": {"time": "tim"}}, "Did you mean 'time'"),
        (log(a=[(0, 0), (1, "far")]), {}, "line 3: x_m 'far' is not a number"),
        (log(a=[(0, 0), (1, "1,5")]), {}, "line 3.*more than 4 cells"),
        (log(a=[("01/02/2008 10:00", 0)]), {}, "line 2.*day or the month.*`date_format`"),
        (log(a=[("23:59:59", 0), ("00:00:01", 0)]), {}, "midnight"),
        (log(a=[(1211000000000, 0)]), {}, "milliseconds"),
        (log(a=[(39480.5625, 0), (39480.5626, 9)]), {}, "look like days"),
        (log(a=[(1211000000, 0)]), {"start": 0}, "own clock"),
        (log(a=[(0, 0), (0, 50), (1, 0), (1, 50)]), {}, "vehicle column"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input(load, content, options, message):
    with pytest.raises(InputError, match=f"my mobility.*{message}"):
        load(content, **options)


def test_a_no_break_space_does_not_make_another_vehicle(tmp_path):
    (tmp_path / "log.csv").write_text("id,time,x_m,y_m\nTaxi\xa0A,0,0,0\nTaxi A\0,1,5,0\n", "utf-8")
    assert vecsim.read_traffic(tmp_path / "log.csv")["vehicle"].tolist() == ["Taxi A"] * 2
