"""One task's story: what was recorded of it, and what a replay adds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from math import isfinite
from typing import Any, NamedTuple

import pandas as pd

from vecsim.errors import InputError
from vecsim.trace.tables import StudyTables
from vecsim_analysis.labels import point_label, policy_label
from vecsim_analysis.metrics import LATENCY_PARTS
from vecsim_analysis.stages import attempts_of, stages_of
from vecsim_analysis.text import cells_of, plain, text_table

_UNTELLING = ["node", "station", "power_control", "subchannels"]  # a candidate's name says as much
_CHANGES = 5  # shown from before the task, and as many from its life


class Choice(NamedTuple):
    """One decision. docs/inspecting.md describes the columns of `candidates`."""

    time_s: float
    attempt: int
    step: str | None  # of a task graph
    chosen: str
    best: str | None  # the candidate whose true cost was least
    candidates: pd.DataFrame


@dataclass(repr=False)
class Story:
    row: pd.Series[Any]  # of `tasks`
    point: str
    stages: pd.DataFrame
    losses: pd.DataFrame  # rows of `parts`
    changes: pd.DataFrame  # rows of `presence`
    decisions: list[Choice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        blocks = (plain(each) + "\n" if isinstance(each, str) else _indented(each) for each in self._blocks())
        return "".join(blocks).rstrip()

    def _repr_html_(self) -> str:
        return "".join(
            f'<p class="tex2jax_ignore mathjax_ignore">{escape(each)}</p>'
            if isinstance(each, str)
            else each.apply(cells_of).to_html(index=False, classes="tex2jax_ignore mathjax_ignore")
            for each in self._blocks()
        )

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield from self._outline()
        for choice in self.decisions:
            yield from ("", _headline(choice), _telling(choice.candidates))
        tables = {"Stages": self.stages, "Lost": self.losses, "Comings and goings": self.changes}
        for title, table in tables.items():
            if len(table):
                yield from ("", title, table)
        if self.notes:
            yield from ("", *self.notes)

    def _outline(self) -> Iterator[str]:
        row = self.row
        policy = policy_label(row["policy"], row["oracle"])
        at = f", {self.point}" if self.point else ""
        yield f"Task {row['task']} of {row['vehicle']} ({policy}, run {row['run']}{at})"
        warmup = " in the warm-up" if row["warmup"] else ""
        sizes = _amounts(row, ["input_bits", "output_bits", "cycles", "deadline_s", "budget"], ", ")
        yield f"Made at {row['created_s']:.6f} s{warmup}: {row['task_class']}{sizes}"
        ending = f"({row['reason']})" if row["status"] == "failed" else f"at {row['server']}"
        ending += f", in the last of {row['parts']} parts," if row["parts"] > 1 else ""
        stages = _amounts(row, LATENCY_PARTS, ": ")
        yield f"{row['status'].capitalize()} {ending} after {row['latency_s']:.6g} s{stages}"
        yield f"Cost {row['cost']:.6g}{_amounts(row, ['energy_j', 'payment'], ', with ')}"
        if pd.notna(row["regret"]):
            yield f"Regret {row['regret']:.6g}: the best first choice was {row['best_server']}"


def recorded_story(run: StudyTables, task: int) -> Story:
    """From the tables of one run."""
    if not 0 <= task < (count := run.count("tasks")):
        raise InputError(f"there is no task {task}. This run has {count:,}, which count from 0.")
    tasks, parts = (run.read(name, where=[("task", "==", task)]) for name in ("tasks", "parts"))
    row = tasks.iloc[0]
    stages = stages_of(attempts_of(tasks, parts))
    stages["duration_s"] = stages["end_s"] - stages["start_s"]
    steps = ["step"] if parts["step"].notna().any() else []
    several = ["part", "attempt", "share"] if len(parts) > 1 else []
    losses = parts.loc[parts["status"] == "lost", ["ended_s", *steps, "part", "server", "reason"]]
    return Story(
        row,
        point_label({key: row[key] for key in run.swept}),
        stages[[*steps, *several, "stage", "node", "start_s", "duration_s"]],
        losses.rename(columns={"ended_s": "time_s"}),
        _changes(run, row, {row["vehicle"], *stages["node"]}),
    )


def _changes(run: StudyTables, row: pd.Series[Any], involved: set[str]) -> pd.DataFrame:
    """The last of any server before the task was made, and the first of its own nodes after that."""
    presence = run.read(
        "presence", ["time_s", "event", "node"], [("time_s", ">", 0), ("time_s", "<=", row["ended_s"])]
    )
    servers = run.read("nodes", ["node"], [("serves", "==", True)])["node"]
    before, own = presence["time_s"] <= row["created_s"], presence["node"].isin(involved)
    earlier = presence[before & (own | presence["node"].isin(servers))]
    return presence.loc[[*earlier.index[-_CHANGES:], *presence.index[~before & own][:_CHANGES]]]


def _amounts(row: pd.Series[Any], names: list[str], lead: str) -> str:
    """Those that are finite and not 0, after `lead` if there are any."""
    text = ", ".join(f"{name} {row[name]:.6g}" for name in names if row[name] and isfinite(row[name]))
    return text and lead + text


def _headline(choice: Choice) -> str:
    step = f", step {choice.step}" if choice.step else ""
    again = f" (attempt {choice.attempt})" if choice.attempt > 1 else ""
    whole = "step" if choice.step else "task"
    best = f" The whole {whole} was cheapest at {choice.best}." if choice.best else ""
    return f"At {choice.time_s:.6f} s{step}{again}: {choice.chosen}.{best}"


def _telling(candidates: pd.DataFrame) -> pd.DataFrame:
    """Without what is known of only one or is the same for all, and so cannot have decided."""
    differs = (candidates.nunique() > 1) & ~candidates.columns.isin(_UNTELLING)
    return candidates.loc[:, differs | candidates.columns.isin(["candidate", "chosen", "true_cost"])]


def _indented(table: pd.DataFrame) -> str:
    return "".join(f"  {line}\n" for line in "".join(text_table([table])).splitlines())
