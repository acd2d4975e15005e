"""Reading scenario files, and refusing bad ones."""

import pytest

import vecsim
from vecsim.scenario import files, units
from vecsim.scenario.overrides import parse_assignment
from vecsim.study.plan import plan
from worlds import ROOT, run


@pytest.mark.parametrize(
    ("text", "dimension", "value"),
    [
        ("0.6 Mbit", units.DATA, 6e5),
        ("600kbit", units.DATA, 6e5),
        ("1 Mb", units.DATA, 1e6),
        ("1 MB", units.DATA, 8e6),
        ("1 KiB", units.DATA, 8192),
        ("100 Mbps", units.RATE, 1e8),
        ("1 MB / s", units.RATE, 8e6),
        ("20 dBm", units.POWER, 0.1),
        ("−100 dBm", units.POWER, 1e-13),
        ("-30 dB", units.RATIO, 1e-3),
        ("36 km/h", units.SPEED, 10),
        ("0.5 µJ/bit", units.ENERGY_PER_BIT, 5e-7),
        ("2 Gcycles/s", units.CPU, 2e9),
        ("1.5 min", units.TIME, 90),
        ("inf", units.CPU, float("inf")),
    ],
)
def test_units(text, dimension, value):
    assert units.read_quantity(text, dimension) == value


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("durration=1 s", "durration: unknown key. Did you mean 'duration'"),
        ("radio.bandwith=1 MHz", "radio.bandwith: unknown key. Did you mean 'bandwidth'"),
        ("cost.runs=3", "cost.runs: unknown key. It belongs at the top"),
        ("kinds.cdv.mobility.sped=1 m/s", "kinds.cdv.mobility.sped: unknown key. Did you mean 'speed'"),
        ("kinds.cvd.cores=2", "kinds.cvd: 'cvd' is not known. Did you mean 'cdv'"),
        ("nodes.cvd1.cpu=1 GHz", "nodes.cvd1: is not in the scenario. Did you mean 'cdv1'"),
        ("nodes.vu.cpu=2", "nodes.vu.cpu: 2 has no unit"),
        ("nodes.vu.cpu=2 ghz", "unknown unit 'ghz'. Did you mean 'GHz'"),
        ("nodes.vu.cpu=0,8 GHz", "Use a decimal point"),
        ("nodes.vu.cpu=-1 GHz", "nodes.vu.cpu: must be above zero"),
        ("nodes.vu.cpu=nan", "expected a CPU speed"),
        ("nodes.vu.cpu=9**9**9 GHz", "expected a CPU speed"),
        ("nodes.vu.cpu=1e999 GHz", "outside the supported sizes"),
        ('nodes.vu.cpu=["1 GHz", "2 GHz"]', "a list is ambiguous"),
        ('nodes.vu.cpu={uniform=["2 GHz", "1 GHz"]}', "reversed"),
        ('nodes.vu.cpu={unifrom=["1 GHz", "2 GHz"]}', "Did you mean 'uniform'"),
        ('nodes.vu.cpu={uniform="1 GHz"}', "write it as { uniform = [LOW, HIGH] }"),
        ("nodes.vu.cpu.mean=1", "nodes.vu.cpu is one value"),
        ("nodes.vu.cores=1.5", "expected a whole number"),
        ("nodes.vu.range=10 m", "Set it on the servers"),
        ("nodes.vu.count=1000000", "over the limit"),
        ("tasks.job.input=1 MHz", "tasks.job.input: '1 MHz' is not a data size"),
        ("tasks.job.input=1 mb", "Did you mean 'MB' or 'Mb'"),
        ("tasks.job.every=0 s", "tasks.job.every: must be above zero"),
        ("tasks.job.every=1 ns", "tasks.job.every: gives about 2e+12 events"),
        ("tasks.job.from=vv", "tasks.job.from: there is no [nodes.vv]"),
        ("tasks.job.cycles=5", "exactly one of cycles_per_bit and cycles"),
        ("radio.power=3 dB", "is not a power"),
        ("radio.rate=1 Mbit/s", "radio.bandwidth: has no effect beside a fixed radio.rate"),
        ("radio.path_loss.model=powerlaw", "Did you mean 'power-law'"),
        ("duration=inf", "duration: must be finite"),
        ("warmup=2000 s", "warmup: must be shorter"),
        ("kinds.cdv.cpu=50 GHz", "kinds.cdv.cpu: has no effect"),
        ('radio.power={normal=["23 dBm", "2 dBm"]}', "in decibels or in watts"),
        ("radio.path_loss.gain=40 dB", "would amplify"),
        ("nodes.cdv1.price.per_ghz=3", 'Set scheduler = "reserved"'),
        ("nodes.cdv1.scheduler=reserved", "other users buy no slices"),
        ('policies=["optimal-split"]', "needs 'reserved'"),
        ("runs=0", "runs: must be at least 1"),
        ('nodes.cdv1.present=[["5 s", "1 s"]]', "must end after it starts"),
        ('nodes.cdv1.present=[["0 s", "5 s"], ["4 s", "9 s"]]', "overlaps"),
        ('nodes.cdv1.present=["0 s", "5 s"]', 'For example: present = [["0 s"'),
        ("nodes.cdv1.background.utilization=30", "write 30% as 0.3"),
        ("nodes.cdv1.mobility.around=cdv1", "cdv1 -> cdv1"),
        ('policies=["qeva"]', "there is no policy 'qeva'. Did you mean 'qeva-ucb'"),
        ('policies=["ucb", "ucb"]', "two are called 'ucb'"),
        ('policies=["fixed-kind"]', "policy.fixed-kind.kind: missing"),
        (
            "policy.qeva_ucb.exploration=1",
            "policy.qeva_ucb: no policy has this name. Did you mean 'qeva-ucb'",
        ),
        ("policy.ucb.explore=1", "policy.ucb.explore: unknown parameter. Did you mean 'exploration'"),
        ("policy.ucb.exploration=-1", "policy.ucb: exploration must be zero or more"),
        ("policy.ucb.exploration=high", "policy.ucb.exploration: Input should be a valid number"),
    ],
)
def test_a_bad_setting_is_refused_with_its_file_key_and_fix(assignment, message):
    with pytest.raises(vecsim.InputError) as refusal:
        plan("volatility", overrides=dict([parse_assignment(assignment)]))
    assert message in str(refusal.value)
    assert "volatility.toml: " in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "duration: missing"),
        (b"duration = 5 s", "not valid TOML.*line 1"),
        (b"\xff\xfe\x00", "not UTF-8"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(vecsim.InputError, match=message):
        plan(tmp_path / "bad.toml")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = (ROOT / "scenarios/volatility.toml").read_text(encoding="utf-8")
    (tmp_path / "é b.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert plan(tmp_path / "é b.toml").scenario == plan("volatility").scenario


def test_an_override_leaves_its_neighbours_alone():
    changes = {"nodes.cdv1.background.utilization": 0.5, "cost": {"latency_weight": 7}}
    scenario = plan("volatility", overrides=changes).scenario
    loads = {name: scenario.nodes[name].background for name in ("cdv1", "cdv2")}
    assert (loads["cdv1"].utilization, loads["cdv2"].utilization) == (0.5, 0.3)
    assert loads["cdv1"].cycles == loads["cdv2"].cycles
    assert (scenario.cost.latency_weight, scenario.cost.energy_weight) == (7, 1)


def test_groups_kinds_and_series():
    changes = {
        "kinds.rsu": {"cores": 3, "cpu": "9 GHz"},
        "nodes.plain.kind": "rsu",
        "nodes.edge": {"count": 2, "cpu": {"first": "1 GHz", "step": "0.5 GHz"}},
    }
    nodes = run("random", changes).nodes
    assert nodes[["node", "cpu_hz", "cores"]].to_numpy().tolist() == [
        ["car", 1e9, 1],
        ["edge-1", 1e9, 3],
        ["edge-2", 1.5e9, 3],
        ["plain", 9e9, 3],
    ]


@pytest.mark.parametrize("name", files.shipped())
def test_a_shipped_scenario_resolves_to_a_document_that_reads_back_the_same(name):
    resolved = plan(name).scenario.resolved()
    assert files.parse(resolved).resolved() == resolved
