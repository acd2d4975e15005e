"""The report, as files and in a browser."""

import json
import re
import shutil
from html import unescape

import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

import vecsim
from vecsim import InputError, Part
from vecsim.cli.commands import main
from vecsim.trace import report_data
from vecsim.trace.traces import OnDisk
from worlds import SIMPLE, deciding, exactly, prefer, run

STUDIES = {
    "volatility": {"policies": ["qeva-ucb", "optimal"], "runs": 2, "overrides": {"duration": "600 s"}},
    "priced-split": {"policies": ["optimal-split", "all-cap"], "runs": 2},
    "city": {"policies": ["random"], "runs": 1, "overrides": {"duration": "6 s", "warmup": "1 s"}},
}
COLUMNS = {"cost": ("cost", 1), "latency s": ("latency_s", 1), "failed %": ("failed_share", 100)}
COLUMNS |= {"p95 s": ("latency_p95_s", 1), "system s": ("system_latency_s", 1), "late %": ("late_share", 100)}
COLUMNS |= {"energy J": ("energy_j", 1), "payment": ("payment", 1), "regret": ("regret", 1)}
COLUMNS |= {"optimal %": ("optimal_share", 100)}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH to open the report in")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page reports an error or asks for anything else."""
    page, complaints = browser.new_page(), []

    def refuse(route):
        complaints.append(route.request.url)
        route.abort()

    def open_file(path):
        page.route(lambda url: url != path.as_uri(), refuse)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    yield open_file
    page.close()
    assert complaints == []


def seek(page, time_s):
    page.locator("#time").fill(str(time_s))
    return page.evaluate("[player.map.pixels, player.map.canvas.toDataURL()]")


def charts_in(path):
    pattern = r'<figcaption>(.*?)</figcaption>.*?json">(.*?)</script>'
    found = re.findall(pattern, path.read_text("utf-8"), re.S)
    return {unescape(title): json.loads(chart)["data"] for title, chart in found}


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_in_the_browser(name, visit, tmp_path):
    vecsim.run(name, out=tmp_path, jobs=1, report=False, **STUDIES[name])
    results = vecsim.open_results(tmp_path)
    page = visit(results.report())

    summary = pd.read_csv(tmp_path / "summary.csv").sort_values("cost")
    head, *rows = page.eval_on_selector_all(
        "#summary tr", "rows => rows.map(row => row.innerText.split('\\t'))"
    )
    for row, (_, exact) in zip(rows, summary.iterrows(), strict=True):
        assert row[0].removesuffix(" (oracle)") == exact["policy"]
        for heading, cell in zip(head[1:], row[1:], strict=True):
            column, scale = COLUMNS[heading]
            for shown, suffix in zip(cell.replace(",", "").split(" ± "), ["", "_ci95"], strict=False):
                value = exact[column + suffix] * scale
                assert shown == ("-" if pd.isna(value) else f"{value:.{len(shown.partition('.')[2])}f}")
    assert page.evaluate("document.querySelector('.chart').data[0].x") == exactly(summary["cost"].tolist())

    (early, first_picture), (late, last_picture) = seek(page, 1), seek(page, 5)
    assert first_picture != last_picture
    assert (early != late) == (name != "priced-split"), "only the priced study has no movement"
    if name != "priced-split":
        state = results.select(results.keys[0].policy, [0]).node_state
        sample = state[state["time_s"] == state["time_s"].unique()[5]].iloc[1]
        node = "player.map.nodes.name.indexOf(name)"
        shown = page.evaluate(
            f"([name, time]) => player.map.position({node}, time)", [sample.node, sample.time_s]
        )
        assert shown == pytest.approx([sample.x_m, sample.y_m], abs=0.01)
    assert page.evaluate("player.data.roads.x.length") == len(results.roads)

    page.click("#play")
    page.wait_for_function("() => player.time > 5")
    page.evaluate("player.setPlaying(false)")
    span = page.evaluate("player.timeline.span")
    page.click("[data-for=timeline] [aria-label='Zoom in']")
    assert page.evaluate("player.timeline.span") == exactly(span / 2)
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 375")


def test_names_stay_text_in_the_page(visit, tmp_path):
    name = "=</script><img src=x onerror=alert(1)><b>\"'$a_1$ %{x}&amp;"
    changes = {
        "nodes": {"edge": {"cpu": "1 GHz"}, name: {"kind": "rsu", "cpu": "4 GHz"}},
        "policy": {name: {"use": "nearest"}},
    }
    page = visit(run([name, "optimal"], changes).report(tmp_path / "page.html"))
    assert page.locator("img, b").count() == 0
    for selector in ("#summary td", "#policy option", ".ytick text", ".xtick text", ".legendtext"):
        assert name in [text.strip() for text in page.locator(selector).all_text_contents()], selector
    page.select_option("#policy", index=1)
    box = page.locator("#timeline").bounding_box()
    page.locator("#timeline").hover(position={"x": box["width"] / 2, "y": 34})
    assert page.inner_text("#tip").splitlines()[:4] == [
        "Task 0: done",
        f"car → {name}",
        "uplink 1 s",
        "compute 1 s",
    ]


def test_places_and_failures_by_hand(tmp_path):
    split = deciding(lambda task, servers: [Part(servers[0], 0.25), Part(servers[1], 0.75)])
    charts = charts_in(run(split).report(tmp_path / "page.html"))
    assert {each["name"]: each["x"] for each in charts["By kind"]} == {"rsu": [0.75], "own vehicle": [0.25]}
    assert not {"By reason", "Cumulative regret"} & set(charts)

    # Of the tasks at 0 and 3 s, the second is under way when the car leaves.
    changes = {"duration": "4 s", "tasks.job.every": "3 s", "nodes.car.present": [["0 s", "3.5 s"]]}
    charts = charts_in(run(prefer("edge"), changes).report(tmp_path / "page.html"))
    assert [(each["name"], each["x"]) for each in charts["By reason"]] == [("vehicle_left", [0.5])]
    assert set(charts["Distribution"][0]["x"]) == {2.5}


def test_a_sweep_is_drawn_and_any_point_can_be_chosen(tmp_path):
    (scenario := tmp_path / "world.json").write_text(json.dumps({"scenario": SIMPLE}))
    out, sweep = tmp_path / "out", {"nodes.edge.cpu": ["8 GHz", "4 GHz"]}
    results = vecsim.run(scenario, policies=["optimal"], sweep=sweep, out=out, jobs=1, report=False)
    result = CliRunner().invoke(main, ["report", str(out), "--at", "nodes.edge.cpu=4 GHz"])
    assert result.exit_code == 0, result.output
    charts = charts_in(out / "report.html")
    assert (charts["Mean latency (s)"][0]["x"], charts["Mean latency (s)"][0]["y"]) == ([4, 8], [2.5, 2])
    assert set(charts["Distribution"][0]["x"]) == {2.5}
    assert results.find_events(event="done")[["nodes.edge.cpu", "time_s"]].to_numpy().tolist() == [
        ["8 GHz", 2],
        ["4 GHz", 2.5],
    ]


def test_it_reads_a_few_runs_and_says_what_is_thinned(tmp_path, monkeypatch):
    results = run("random", {"duration": "50 s"}, runs=4, out=tmp_path, report=False)
    assert "Thinned" not in results.report().read_text("utf-8").partition("<script>")[0]
    monkeypatch.setattr(report_data, "_MOST_RUNS", 2)
    monkeypatch.setattr(report_data, "_MOST_TASKS", 30)
    monkeypatch.setattr(report_data, "_MOST_REPLAYED", 20)
    opened, file = set(), OnDisk.file
    monkeypatch.setattr(OnDisk, "file", lambda self, name: opened.add(self.stem) or file(self, name))
    page = vecsim.open_results(tmp_path).report().read_text("utf-8")
    assert len(opened) <= 2
    for words in ("the first 1 of 4 runs", "thinned to a random", "the 20 tasks from 0 s to 20 s"):
        assert words in page


def test_a_run_writes_it_and_it_is_never_stale_or_in_the_way(tmp_path):
    out, own = tmp_path / "out", tmp_path / "mine.html"
    results = run("random", out=out)
    assert (out / "report.html").exists()
    for runs in (2, 3):
        run("random", out=out, runs=runs, report=False)
        assert not (out / "report.html").exists()
        vecsim.open_results(out).report()
    own.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        results.report(own)
    assert own.read_text() == "mine"


def test_a_run_without_tasks_has_a_report(tmp_path):
    page = run("random", {"tasks.job.every": {"exponential": "1000 s"}}).report(tmp_path / "page.html")
    assert "No task was made" in page.read_text("utf-8")
