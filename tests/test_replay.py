"""Tasks replayed from a table."""

from math import inf

import pytest

import vecsim
from vecsim import InputError
from vecsim.study.plan import plan
from worlds import exactly, run

NOISY = {
    "duration": "30 s",
    "radio.rate": None,
    "radio.bandwidth": "1 MHz",
    "radio.power": "0.2 W",
    "radio.noise": "1e-10 W",
    "radio.path_loss": {"model": "power-law", "gain": "-40 dB", "exponent": 2},
    "radio.fading": {"model": "rayleigh", "coherence": "task"},
    "tasks.job.input": {"uniform": ["0.5 Mbit", "2 Mbit"]},
    "tasks.job.every": "3 s",
    "tasks.job.probability": 0.8,
    "tasks.ping": {
        "from": "car",
        "every": {"exponential": "2 s"},
        "input": {"exponential": "0.1 Mbit"},
        "output_ratio": 0.1,
        "cycles_per_bit": 900,
        "deadline": {"uniform": ["0.1 s", "1 s"]},
    },
    "nodes.car.count": 3,
    "nodes.car.present": [["0 s", "10 s"], ["14 s", "inf"]],
    "nodes.edge.count": 2,
    "nodes.edge.position": ["80 m", "0 m"],
    "nodes.edge.energy_per_bit": {"uniform": ["1 uJ", "2 uJ"]},
    "nodes.edge.energy_per_cycle": {"uniform": ["1 nJ", "2 nJ"]},
    "cost.energy_weight": 0.1,
}


@pytest.fixture
def replay(tmp_path):
    def replayed(text, changes=None, **options):
        (file := tmp_path / "tasks.csv").write_text(text)
        settings = {
            "duration": "100 s",
            "tasks.job.every": None,
            "tasks.job.replay": {"file": file, **options},
        }
        return run("all-local", settings | (changes or {})).tasks

    return replayed


@pytest.mark.parametrize("name", ["tasks.parquet", "tasks.csv"])
def test_a_runs_own_tasks_give_the_same_results(name, tmp_path):
    policies = ["random", "ucb", "optimal"]
    first = run(policies, NOISY, runs=2, out=tmp_path / "out", report=False)
    first.tasks.to_csv(tmp_path / "out/tasks.csv")
    changes = dict(NOISY)
    for key in ("tasks.job", "tasks.ping"):  # other settings, so that only the table can give these tasks
        changes |= {f"{key}.replay": {"file": tmp_path / "out" / name}, f"{key}.input": "1 bit"}
        changes |= {f"{key}.every": None, f"{key}.deadline": "7 s"}
    again = run(policies, changes, runs=2)
    assert first.tasks["uplink_s"].nunique() > 100
    assert again.tasks.equals(first.tasks)


def test_graphs_replay_their_times(tmp_path):
    options = {"policies": ["random"], "runs": 1}
    changes = {"duration": "2 s", "tasks.perception.every": {"exponential": "0.5 s"}}
    first = vecsim.run("pipeline", overrides=changes, out=tmp_path / "out", report=False, **options)
    changes = {"duration": "2 s", "tasks.perception.replay.file": tmp_path / "out/tasks.parquet"}
    assert vecsim.run("pipeline", overrides=changes, **options).tasks.equals(first.tasks)


def test_missing_sizes_come_from_the_settings(replay):
    changes = {"tasks.job.cycles": None, "tasks.job.cycles_per_bit": 1000}
    tasks = replay(
        "Time;Size;deadline_s\n7,5;1000000;\n2;3000000;2,5\n", changes, columns={"input_bits": "size"}
    )
    assert tasks["created_s"].tolist() == [2, 7.5]
    assert tasks["latency_s"].tolist() == exactly([3, 1])
    assert tasks["deadline_s"].tolist() == [2.5, inf]
    assert tasks["output_bits"].tolist() == [5e5, 5e5]


@pytest.mark.parametrize(
    ("times", "options", "created_s"),
    [
        (["2024-05-01 10:00:30", "2024-05-01 10:00:00"], {}, [0, 30]),
        (["10:00:30", "10:01:00"], {"start": "10:00:00"}, [30, 60]),
        (["1700000001", "1700000005", "1700009999"], {"start": 1700000000}, [1, 5]),
        (["1500", "2500"], {"date_format": "ms"}, [1.5, 2.5]),
        (["1500", "2500"], {"units": {"time": "ms"}, "start": 1000}, [0.5, 1.5]),
        (["25", "30"], {"frame_rate": "10 Hz"}, [2.5, 3]),
        (["95959", "100001"], {"date_format": "%H%M%S", "start": 95950}, [9, 11]),
    ],
)
def test_times(times, options, created_s, replay):
    text = "timestamp,cycles\n" + "".join(f"{time},1\n" for time in times)
    assert replay(text, **options)["created_s"].tolist() == created_s


def test_a_date_column_tells_the_days_apart(replay):
    assert replay("date,time\n2024-05-01,23:59:59\n2024-05-02,00:00:01\n")["created_s"].tolist() == [0, 2]
    assert replay("date,time\n2024-05-01,10:00:30\n", start="10:00")["created_s"].tolist() == [30]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("arrival_ms,size_kB,deadline_ms", {}),
        ("Time (ms),Input size (kilobytes),Deadline (ms)", {}),
        (
            "at_ms,kbytes_sent,dueMs",
            {"columns": {"time": "at_ms", "input_bits": "kbytes_sent", "deadline_s": "dueMs"}},
        ),
        ("time,size_kb,deadline_s", {"units": {"time": "ms", "input_bits": "kB", "deadline_s": "ms"}}),
    ],
)
def test_units(header, options, replay):
    tasks = replay(header + "".join(f"\n{500 * n},100,200" for n in range(12)), **options)
    assert tasks["created_s"].tolist() == [n / 2 for n in range(12)]
    assert (set(tasks["input_bits"]), set(tasks["deadline_s"])) == ({800_000}, {0.2})


def test_tasks_without_a_vehicle_are_dealt_out(replay):
    text = "task_create_time,job_id\n" + "".join(f"{time},0\n" for time in reversed(range(12)))
    tasks = replay(text, {"nodes.car.count": 3}, columns={"time": "task_create_time"})
    assert tasks["vehicle"].tolist() == ["car-1", "car-2", "car-3"] * 4


def test_tasks_are_dealt_to_the_vehicles_that_are_present(replay, tmp_path, capsys):
    stays = {"a": range(5), "b": range(2, 8), "c": range(20, 99)}
    rows = "".join(f"{name},{time},0,0\n" for name, times in stays.items() for time in times)
    (tmp_path / "cars.csv").write_text(f"vehicle,time,x_m,y_m\n{rows}")
    trace = {"model": "trace", "file": tmp_path / "cars.csv"}
    text = "time\n0\n1\n2\n3\n4\n5\n9\n20\n"
    assert "".join(replay(text, {"nodes.car.mobility": trace})["vehicle"]) == "aaabbbc"
    assert "no vehicle is present are left out: 1." in capsys.readouterr().err
    with pytest.raises(InputError, match="when no vehicle is present in run 0"):
        replay(text, {"nodes.car.mobility": {**trace, "share": 0.5}})


def test_each_run_deals_tasks_to_the_vehicles_that_it_has_drawn(replay):
    roads = {"model": "highway", "segment": "100 m", "speeds": ["10 m/s"]}
    flow = {"model": "roads", "arrivals": {"exponential": "0.5 s"}, "prefill": "10 s"}
    tasks = replay(
        "time\n0\n1\n2\n", {"roads": roads, "nodes.car.mobility": flow, "nodes.car.count": None, "runs": 3}
    )
    assert tasks["created_s"].tolist() == [0, 1, 2] * 3
    assert tasks.groupby("run")["vehicle"].nunique().tolist() == [3] * 3


def test_one_run_can_serve_all(replay):
    assert replay("run,time\n0,1\n1,2\n", {"runs": 3}, run=1)["created_s"].tolist() == [2, 2, 2]


def test_the_table_is_an_input_and_rows_left_out_are_noted(tmp_path):
    (file := tmp_path / "tasks.csv").write_text(
        "time,vehicle,task_class\n1,car-7,job\n5000,car-7,job\n2,car-7,Job\n"
    )
    inputs = plan("queueing", overrides={"tasks.job.replay.file": file}).inputs
    assert (inputs.data_files, inputs.tasks_per_run) == ([file], 1)
    assert inputs.notes == [
        "These classes of tasks.csv are not replayed: Job.",
        "Tasks of tasks.csv that lie outside the run's time are left out: 1.",
    ]


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        ("time,vehicle\n1,cart\n", {}, "'cart' is not among the vehicles.*mean 'car'"),
        ("time,vehicle\n1,\n", {}, "line 2: vehicle '' is empty"),
        ("time,cycles\n1,1\n2,0\n", {}, "line 3: cycles '0' must be above zero"),
        ("time,size_mb\n1,1\n", {}, "'mb' could be bits or bytes.*`units`"),
        ("time,cycles (10^6)\n1,1\n", {}, "is no unit.*`units`"),
        ("time\n95959\n100001\n", {}, "clock times without colons"),
        ("time,input_bits\n1,-1\n", {}, "must be zero or more"),
        ("time,input_bits\n1,1\n", {"tasks.job.cycles": None}, "no cycles column"),
        ("time,cycles\n1,1\n", {"tasks.job.input": None}, "no input_bits column"),
        ("time,cycles\n", {}, "no tasks in the file"),
        ("time,cycles\n1700000000,1\n", {}, "Set the option `start`"),
        ("time,run\n1,0\n1,1\n", {"runs": 3}, "no run 2"),
        ("time,task_class\n1,a\n1,b\n", {}, "no tasks of class 'job'"),
        ("time,policy,run,task\n1,p,0,0\n2,p,0,0\n", {}, "a task twice"),
        ("time,cycles\n9,1\n", {"nodes.car.present": [["0 s", "9 s"]]}, "at 9 s, when it is not present"),
    ],
)
def test_bad_tables(text, changes, message, replay):
    with pytest.raises(InputError, match=f"tasks.job.replay: .*{message}"):
        replay(text, changes)
