"""A .sumocfg is run by the real SUMO."""

import re
import subprocess
from xml.etree import ElementTree

import pytest

from vecsim import InputError
from vecsim.inputs.plane import Plane
from vecsim.inputs.traffic import sumo
from vecsim.inputs.traffic.load import load_traffic, traffic_files
from worlds import run

FILES = {
    "run.sumocfg": """<configuration><net-file value="road.net.xml"/><route-files value="cars.rou.xml"/>
        <additional-files value="loop.add.xml"/><fcd-output value="mine.xml"/><fcd-output.geo value="true"/>
        <log value="log.txt"/><random value="true"/></configuration>""",
    "road.net.xml": """<net version="1.20">
        <location netOffset="0,0" convBoundary="0,0,9000,0" origBoundary="0,0,9000,0" projParameter="!"/>
        <edge id="e" from="a" to="b">
        <lane id="e_0" index="0" speed="30" length="9000" shape="0,0 9000,0"/></edge>
        <junction id="a" type="dead_end" x="0" y="0" incLanes="" intLanes=""/>
        <junction id="b" type="dead_end" x="9000" y="0" incLanes="e_0" intLanes=""/></net>""",
    "cars.rou.xml": """<routes><vType id="even" maxSpeed="10" sigma="0"/><route id="r" edges="e"/>
        <vehicle id="steady" type="even" route="r" depart="2" departPos="500" departSpeed="10"/>
        <flow id="endless" route="r" begin="3" end="1e9" period="20"/></routes>""",
    "loop.add.xml": '<additional><include href="inner.xml"/></additional>',
    "inner.xml": '<additional><inductionLoop id="l" lane="e_0" pos="9" file="mine.xml"/></additional>',
    "mine.xml": "the user's own results",
}


@pytest.fixture
def config(tmp_path):
    folder = tmp_path / "my città"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder / "run.sumocfg"


def test_a_run_is_bounded_repeatable_and_leaves_the_folder_alone(config):
    first, second = (load_traffic(config, Plane(), end=10) for _ in range(2))
    assert first.duration_s == 10
    assert first.vehicles[0].xs.tolist() == list(range(500, 590, 10))
    assert first.vehicles[1].xs.tolist() == second.vehicles[1].xs.tolist()
    assert {path.name: path.read_text() for path in config.parent.iterdir()} == FILES


def test_the_time_needed_counts_from_when_recording_begins(config):
    config.write_text(FILES["run.sumocfg"].replace("<log", '<device.fcd.begin value="100"/><log'))
    assert load_traffic(config, Plane(), needed_s=20).duration_s >= 20


def test_readable_times(config):
    options = '<human-readable-time value="true"/><begin value="0:00:01"/><log'
    config.write_text(FILES["run.sumocfg"].replace("<log", options))
    traffic = load_traffic(config, Plane(), end="00:00:10")
    assert (traffic.duration_s, traffic.vehicles[0].xs.tolist()) == (9, list(range(500, 590, 10)))


def test_inputs_are_listed_and_outputs_are_not(config):
    assert {path.name for path in traffic_files(config)} == set(FILES) - {"mine.xml"}


def test_sumo_errors_are_passed_on(config):
    (config.parent / "cars.rou.xml").unlink()
    with pytest.raises(InputError, match=r"SUMO failed.*cars\.rou\.xml"):
        load_traffic(config, Plane(), end=10)


def test_without_sumo(config, monkeypatch):
    monkeypatch.setattr(sumo, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[sumo\]"'):
        load_traffic(config, Plane())


def test_a_scenario_stops_an_endless_configuration(config):
    results = run("all-local", {"duration": "10 s", "nodes.car.mobility": {"model": "trace", "file": config}})
    assert results.tasks.groupby("vehicle").size().to_dict() == {"steady": 8, "endless.0": 7}


def test_the_options_that_are_passed_on_agree_with_sumos_own_list(tmp_path):
    command = [sumo._sumo_home(tmp_path) / "bin/sumo", "--save-template", tmp_path / "options.xml"]
    subprocess.run(command, check=True)
    options = ElementTree.parse(tmp_path / "options.xml").findall("*/*")
    names = {each.tag: {each.tag, *each.get("synonymes", "").split()} for each in options}
    for name in set(sumo._SYNONYMS.values()):
        assert names[name] == {name, *(short for short, full in sumo._SYNONYMS.items() if full == name)}
    files = {each.tag: each.get("help") for each in options if each.get("type") == "FILE"}
    written = [
        name for name, text in files.items() if re.search(r"(?i)\b(save|write|record|output the)", text)
    ]
    assert len(written) > 30
    unwanted = [*written, "configuration-file", "remote-port", "random"]
    assert [each for name in unwanted for each in names[name] if not sumo._LEFT_OUT.match(each)] == []
