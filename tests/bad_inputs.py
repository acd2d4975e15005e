"""Bad inputs for the command line, each with the cause that its refusal must name."""

import gzip
import json
import shlex
from pathlib import Path

from vecsim.trace.manifest import FORMAT_VERSION

SCENARIO = """
duration = "10 s"
policies = ["nearest"]
radio = { rate = "10 Mbit/s" }
tasks.job = { from = "car", every = "1 s", input = "1 Mbit", cycles = 1e8 }
nodes.car = { kind = "vehicle", cpu = "1 GHz" }
nodes.edge = { kind = "rsu", cpu = "4 GHz" }
"""
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
LAUGHS = f'<!DOCTYPE root [<!ENTITY e0 "ha">{LAUGHS}]>'
SPACES = gzip.compress(b" " * 10**7) * 400  # 4 GB in 4 MB
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
STEPS = "".join(f'<timestep time="{t}"><vehicle id="a" x="{500 + t}" y="0"/></timestep>' for t in range(5))
MANIFEST = {"name": "old", "versions": {}, "files": {}, "sweep": [], "points": [], "scenario": {}}

FILES = {
    "s.toml": SCENARIO,
    "empty": "",
    "picture": PICTURE,
    "cut.toml": SCENARIO[:-20],
    "utf16.toml": SCENARIO.encode("utf-16"),
    "deep.toml": "a = " + "[" * 5000,
    "huge.toml": SCENARIO + "#" * 10**7,
    "twice.toml": SCENARIO + 'duration = "5 s"',
    "alone.toml": SCENARIO.rpartition("nodes.edge")[0].replace(', cpu = "1 GHz"', ""),
    "laughs.xml": f"{LAUGHS}<fcd-export>&e10;</fcd-export>",
    "laughs.net.xml": f"{LAUGHS}<net>&e10;</net>",
    "laughs.sumocfg": '<configuration><net-file value="laughs.net.xml"/></configuration>',
    "nowhere.sumocfg": "<configuration/>",
    "bomb.xml.gz": gzip.compress(b"<fcd-export>") + SPACES,
    "bomb.net.xml.gz": gzip.compress(b"<net>") + SPACES,
    "bomb.csv.gz": gzip.compress(b"x,y\n") + SPACES,
    "fcd.xml": f"<fcd-export>{STEPS}</fcd-export>",
    "cut.xml": f"<fcd-export>{STEPS}"[:-25],
    "cut.xml.gz": gzip.compress(f"<fcd-export>{STEPS}</fcd-export>".encode())[:-20],
    "cut.net.xml": '<net version="1.20"><edge id="e" fr',
    "cut.parquet": b"PAR1" + bytes(100),
    "unnamed.csv": "a,b,c\n1,2,3\n",
    "degrees-or-metres.csv": "id,time,x,y\na,0,11.34,44.49\na,10,11.341,44.49\n",
    "day-or-month.csv": "id,time,lon,lat\na,01/02/2024 08:00,11.34,44.49\na,01/02/2024 08:01,11.341,44.49\n",
    "swapped.csv": "lon,lat\n-37.81,144.96\n",
    "gap.csv": "x_m,y_m\n500,700\n600,\n",
    "infinite.csv": "x_m,y_m\n500,inf\n",
    "header.csv": "x_m,y_m\n",
    "broken.py": "def (",
    "plain.py": "x = 1",
    "mine/notes.txt": "keep me",
    "newer/manifest.json": json.dumps({**MANIFEST, "format_version": FORMAT_VERSION + 1}),
    "damaged/manifest.json": json.dumps({**MANIFEST, "format_version": FORMAT_VERSION, "policies": 5}),
}

FADING = (
    'radio = { bandwidth = "1 MHz", power = "1 W", noise = "1 mW", path_loss = { model = "none" }, '
    'fading = { model = "rayleigh", coherence = "%s" } }'
)
FILES["fading.toml"] = SCENARIO.replace('radio = { rate = "10 Mbit/s" }', FADING % "0.1 s")
GRID = 'roads={ model = "grid", blocks = [%s], block = "100 m", speed = "10 m/s" }'
DRIVING = 'nodes.car.mobility={ model = "roads", %s }'
CRAWL = "radio.rate=0.001 bit/s"
TO_1000 = ",".join(map(str, range(1000)))


def changing(*assignments, scenario="s.toml"):
    return shlex.join([scenario, *(word for each in assignments for word in ("--set", each))])


def traffic(file, more=""):
    return changing(f'nodes.car.mobility={{ model = "trace", file = "{file}"{more} }}')


def sites(file):
    return changing(f'nodes.edge.position={{ sites = "{file}" }}')


def roads(file):
    return changing(f'roads={{ model = "file", file = "{file}" }}')


CASES = {
    # Values
    changing("duration=0 s"): "duration: must be above zero",
    changing("duration=inf"): "duration: must be finite",
    changing("duration=10"): "duration: 10 has no unit",
    changing("warmup=10 s"): "warmup: must be shorter",
    changing("nodes.car.cpu=-1 GHz"): "nodes.car.cpu: must be above zero",
    changing("nodes.car.cpu=1 MB"): "is not a CPU speed",
    changing("nodes.edge.cores=0"): "cores: must be at least 1",
    changing("tasks.job.cycles=nan"): "cycles: expected a number of cycles",
    changing("tasks.job.cycles=" + "9" * 400): "outside the supported sizes",
    changing("tasks.job.cycles=" + "9" * 5000): "cycles: expected a number of cycles",
    changing("tasks.job.input=inf"): "input: must be finite",
    changing("tasks.job.probability=30"): "must be at most 1",
    changing("tasks.job.probability={ first = 0.5, step = 0.3 }", "nodes.car.count=3"): "rises above 1",
    changing("radio.rate=0 bit/s"): "rate: must be above zero",
    changing("cost.latency_weight=-1"): "must be zero or more",
    "s.toml --seed -1": "seed: must be at least 0",
    "s.toml --runs 0": "runs: must be at least 1",
    "s.toml --jobs 0": "jobs must be at least 1",
    # Intervals
    changing("tasks.job.every=0 s"): "every: must be above zero",
    changing("sample_interval=0 s"): "sample_interval: must be above zero",
    changing('nodes.edge.outages={ every = "0 s", lasting = "0 s" }'): "every: must be above zero",
    changing('nodes.edge.present=[["5 s", "1 s"]]'): "must end after it starts",
    changing('nodes.edge.present=[["0 s", "5 s"], ["4 s", "9 s"]]'): "overlaps",
    changing('nodes.edge.cpu_changes=[["5 s", 2], ["1 s", 3]]'): "times must rise",
    traffic("fcd.xml", ", start = 3, end = 1"): "`start` must be a time before `end`",
    traffic("fcd.xml", ", start = true"): "start: expected",
    changing('tasks.job.replay={ file = "unnamed.csv", start = true }'): "start: expected",
    # Names that refer to nothing, and settings that would do nothing
    "alone.toml": "there is no server",
    "missing.toml": "no such scenario file",
    "x" * 300: "too long",
    changing("nodes.car.count=0"): "no task would be made",
    changing("tasks.job.from=cars"): "there is no [nodes.cars]",
    changing("nodes.egde.cpu=1 GHz"): "Did you mean 'edge'",
    changing("radio.rat=1"): "Did you mean 'rate'",
    changing('backhaul.wan.between=["edge", "cloud"]'): "there is no [nodes.cloud]",
    changing('backhaul.wan.between=["edge", "edge"]'): "joins one node to itself",
    changing(
        'nodes.far={ kind = "cloud", cpu = "9 GHz", link_outages = { during = [["1 s", "2 s"]] } }',
        'backhaul.wan.between=["edge", "far"]',
    ): "a cloud has no radio",
    changing('nodes.car.mobility={ model = "roads" }'): "roads: missing",
    traffic("missing.xml"): "there is no",
    traffic("~nobody-here/fcd.xml"): "not a usable path",
    traffic(r"\u0000"): "not a usable path",
    "s.toml --policy nearst": "Did you mean 'nearest'",
    "s.toml --policy missing.py": "there is no policy file",
    "s.toml --policy broken.py": "SyntaxError",
    "s.toml --policy plain.py": "has no class",
    "s.toml --baseline ucb": "not among the policies",
    # Scenario files
    "empty": "duration: missing",
    "picture": "not UTF-8",
    "utf16.toml": "not UTF-8",
    "cut.toml": "not valid TOML",
    "twice.toml": "not valid TOML",
    "fcd.xml": "not valid TOML",
    "deep.toml": "nested too deeply",
    "huge.toml": "limit of 10 MB",
    # Data files
    traffic("empty"): "empty",
    traffic("picture"): "not UTF-8",
    traffic("cut.xml"): "cut off",
    traffic("cut.xml.gz"): "cut off",
    traffic("cut.parquet"): "cut off",
    traffic("cut.net.xml"): "not the <fcd-export>",
    traffic("laughs.xml"): "DOCTYPE",
    traffic("laughs.sumocfg"): "DOCTYPE",
    traffic("nowhere.sumocfg"): "no net-file",
    traffic("bomb.xml.gz"): "250 times its size",
    traffic("unnamed.csv"): "no header with known column names",
    traffic("degrees-or-metres.csv"): "degrees",
    traffic("day-or-month.csv"): "date_format",
    sites("empty"): "no sites",
    sites("header.csv"): "no sites",
    sites("swapped.csv"): "swapped",
    sites("gap.csv"): "line 3",
    sites("infinite.csv"): "line 2",
    sites("bomb.csv.gz"): "limit",
    sites("mine"): "cannot be read",
    roads("empty"): "is empty",
    roads("fcd.xml"): "no road network",
    roads("cut.net.xml"): "cut off",
    roads("laughs.net.xml"): "DOCTYPE",
    roads("bomb.net.xml.gz"): "250 times its size",
    # Sizes, and legal values that would make a run endless
    changing("duration=1e9 s"): "seconds are over the limit",
    changing("nodes.car.count=1000000000"): "nodes are over the limit",
    changing("nodes.edge.count=9000", 'backhaul.mesh.between=["edge", "edge"]'): "wires are over the limit",
    changing("tasks.job.every=1 ns"): "every: gives about 1e+10 events",
    changing('tasks.job.every={ lognormal = ["1 s", "1e30 s"] }'): "every: gives about",
    changing("radio.broadcast_interval=1 ns"): "broadcast_interval: gives about",
    changing("nodes.edge.background={ utilization = 0.5, cycles = 1 }"): "background: gives about",
    changing("radio.fading.coherence=1 ns", scenario="fading.toml"): "coherence: gives about",
    changing(GRID % "100000, 100000"): "100,000 blocks",
    changing(GRID % "2, 2", DRIVING % "speed_factor = 1e20"): "mobility: gives about",
    changing(GRID % "2, 2", DRIVING % 'arrivals = "1 ns"'): "nodes are over the limit",
    f"s.toml --sweep seed={TO_1000} --sweep retries=1,2": "limit of 1,000",
    "s.toml --sweep seed=" + ",".join(map(str, range(11))) + " --runs 100000": "limit of 1,000,000",
    changing(CRAWL, "radio.broadcast_interval=1 s") + " --out new": "too overloaded to finish",
    changing(CRAWL, "nodes.edge.background={ utilization = 0.5, cycles = 1e9 }"): "too overloaded to finish",
    changing("tasks.job.input=1e15 bit", scenario="fading.toml"): "too overloaded to finish",
    # Options and folders
    "s.toml --set duration": "KEY=VALUE",
    "s.toml --sweep seed=1,,2": "KEY=A,B",
    "s.toml --sweep seed=1,2 --sweep retries=1,2,3 --in-step": "equally many values",
    "s.toml --out mine": "already holds other files",
    "s.toml --out mine/notes.txt": "already holds other files",
    "s.toml --out newer": "Upgrade vecsim",
    "s.toml --out damaged": "is damaged",
    "newer/manifest.json": "Upgrade vecsim",
    "damaged/manifest.json": "is damaged",
}


def write_files(folder):
    for name, content in FILES.items():
        (path := Path(folder, name)).parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def stamps(folder):
    """What must be the same afterwards, for the files that were there before."""
    found = {name: Path(folder, name).stat() for name in FILES}
    return {name: (each.st_ino, each.st_mtime_ns, each.st_size) for name, each in found.items()}
