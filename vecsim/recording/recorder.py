"""Collects the rows of one run as packed bytes, and turns them into Arrow tables."""

from collections.abc import Callable, Sequence
from struct import Struct
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vecsim.formulas.scalar import LATE_AFTER_S, ROUND_DOWN
from vecsim.scenario.settings import Scenario

Tables = dict[str, Any]  # Arrow tables by name
Rows = NDArray[np.void]
Columns = dict[str, NDArray[Any]]

REASONS = (
    None,
    "no_server",
    "server_left",
    "out_of_range",
    "vehicle_left",
    "declined",
    "cancelled",
    "rejected",
    "outage",
    "dropped",
    "battery_empty",
)
REASON_CODES = {reason: code for code, reason in enumerate(REASONS)}

_SETTINGS = "reserved_hz clock_hz power_w band_share"
_STAGES = "ready_s decided_s sent_s queued_s started_s computed_s returned_s ended_s"


def _layout(integers: str, floats: str) -> tuple[Struct, np.dtype[np.void]]:
    fields = [(name, "q") for name in integers.split()] + [(name, "d") for name in floats.split()]
    return Struct("".join(code for _, code in fields)), np.dtype(fields)


TASK_ROW, _TASK = _layout(
    "task source server via back_via reason parts best",
    f"created_s input_bits output_bits cycles deadline_s budget {_STAGES} energy_j payment cost regret",
)
PART_ROW, _PART = _layout(
    "task part attempt source server via back_via reason",
    f"share input_bits cycles {_STAGES} energy_j payment {_SETTINGS}",
)
STATE_ROW, _STATE = _layout(
    "node present queue_length", "time_s x_m y_m queued_cycles busy_share energy_backlog_j battery_j"
)


_LOG = {"vehicle": str, "time_s": float, "name": str, "step": float, "value": float}
_ARROW_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


class NodeRow(NamedTuple):
    node: str
    group: str
    kind: str
    serves: bool
    cpu_hz: float
    cores: int
    range_m: float
    backhaul_s: float
    power_w: float
    power_budget_w: float
    price_per_bit: float
    price_per_hz: float
    present_s: float
    busy_s: float
    energy_j: float
    mean_power_w: float


class Recorder:
    def __init__(self, policy: str, oracle: bool, run: int, scenario: Scenario) -> None:
        self._policy, self._oracle, self._run, self._scenario = policy, oracle, run, scenario
        self.node_names: list[str] = []
        self.node_kinds: list[str] = []
        self.sources: list[tuple[str, str]] = []  # vehicle, task class
        self.tasks, self.parts, self.states = bytearray(), bytearray(), bytearray()  # packed rows
        # Timestamps do not tell the stages of task graphs, so they are given: by task, and by task and part.
        self.paths: dict[int, Sequence[float]] = {}
        self.steps: dict[tuple[int, int], tuple[str, Sequence[float]]] = {}
        self.presence: list[tuple[float, int, str]] = []
        self.log: list[tuple[str | None, float, str, float, float]] = []
        self._chunks: list[Tables] = []
        self.spill: Callable[[Tables], None] = self._chunks.append  # replace it to send rows elsewhere
        self._next_task = 0

    def flush(self) -> None:
        self.spill(self._chunk())

    def _chunk(self) -> Tables:
        """Takes the samples and the log so far, and ended tasks with their parts in the order made."""
        tasks, parts = _take(self.tasks, _TASK), _take(self.parts, _PART)
        numbers = tasks["task"].copy()
        order = np.argsort(numbers, kind="stable")
        ready = int(np.count_nonzero(numbers[order] == np.arange(len(tasks)) + self._next_task))
        self._next_task += ready
        parts = parts.take(np.lexsort((parts["part"], parts["task"])))
        early = parts["task"] >= self._next_task
        # Rows stay behind while an earlier task has yet to end.
        self.tasks += tasks[order[ready:]].tobytes()
        self.parts += parts[early].tobytes()
        log, self.log = self.log, []
        return {
            "tasks": self._task_table(_by_column(tasks, order[:ready])),
            "parts": self._part_table(parts[~early]),
            "node_state": self._state_table(_take(self.states, _STATE)),
            "log": self._table(_transpose(log, _LOG)),
        }

    def tables(self, nodes: list[NodeRow]) -> Tables:
        """All rows that were not sent elsewhere."""
        chunks = [*self._chunks, self._chunk()]
        return {
            **{name: pa.concat_tables(chunk[name] for chunk in chunks) for name in chunks[0]},
            "nodes": self._table(_transpose(nodes, get_type_hints(NodeRow))),
            "presence": self._presence_table(),
        }

    def _task_table(self, rows: Columns) -> Any:
        latency_s = rows["ended_s"] - rows["created_s"]
        failed = rows["reason"] != 0
        stages = _durations(rows) | {"wasted_s": rows["ready_s"] - rows["created_s"]}
        if self.paths:
            _replace(stages, [self.paths.pop(task, None) for task in rows["task"].tolist()])
        status = np.where(failed, 2, latency_s > rows["deadline_s"] + LATE_AFTER_S)
        return self._table(
            {
                "task": rows["task"],
                "task_class": _lookup([name for _, name in self.sources], rows["source"]),
                **self._ends(rows),
                "status": _lookup(["done", "late", "failed"], status),
                "reason": _lookup(REASONS, rows["reason"]),
                "warmup": rows["created_s"] < self._scenario.warmup,
                "round_s": self._rounds(rows["created_s"]),
                **_columns(rows, "created_s input_bits output_bits cycles deadline_s budget"),
                "latency_s": latency_s,
                **stages,
                **_columns(rows, "energy_j payment cost regret"),
                "best_server": _lookup(self.node_names, rows["best"]),
                "oracle": np.full(len(failed), self._oracle),
                **_columns(rows, f"parts {_STAGES.removeprefix('ready_s ')}"),
            }
        )

    def _rounds(self, created_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """When each task's first decision is due. Tasks that share this time are one round."""
        interval_s = self._scenario.decision_interval
        return np.ceil(created_s / interval_s * ROUND_DOWN) * interval_s if interval_s else created_s

    def _part_table(self, rows: Rows) -> Any:
        stages, names = _durations(rows), pa.nulls(len(rows), pa.string())
        if self.steps:
            steps = [self.steps.pop(key, (None, None)) for key in rows[["task", "part"]].tolist()]
            names = pa.array([name for name, _ in steps], pa.string())
            _replace(stages, [given for _, given in steps])
        return self._table(
            {
                **_columns(rows, "task part attempt"),
                "step": names,
                **self._ends(rows),
                "status": _lookup(["done", "lost"], (rows["reason"] != 0).astype(int)),
                "reason": _lookup(REASONS, rows["reason"]),
                **_columns(rows, "share input_bits cycles"),
                "latency_s": rows["ended_s"] - rows["ready_s"],
                **stages,
                **_columns(rows, f"{_SETTINGS} energy_j payment {_STAGES}"),
            }
        )

    def _state_table(self, rows: Rows) -> Any:
        return self._table(
            {
                "time_s": rows["time_s"],
                "node": _lookup(self.node_names, rows["node"]),
                "present": rows["present"].astype(bool),
                **_columns(rows, "x_m y_m"),
                **_columns(rows, "queue_length queued_cycles"),
                "busy_share": rows["busy_share"].clip(0, 1),
                **_columns(rows, "energy_backlog_j battery_j"),
            }
        )

    def _presence_table(self) -> Any:
        rows = [(time_s, event, self.node_names[node]) for time_s, node, event in self.presence]
        return self._table(_transpose(rows, {"time_s": float, "event": str, "node": str}))

    def _ends(self, rows: Rows | Columns) -> dict[str, Any]:
        return {
            "vehicle": _lookup([vehicle for vehicle, _ in self.sources], rows["source"]),
            "server": _lookup(self.node_names, rows["server"]),
            "server_kind": _lookup(self.node_kinds, rows["server"]),
            **{
                end: _lookup(self.node_names, np.where(rows[end] == rows["server"], -1, rows[end]))
                for end in ("via", "back_via")
            },
        }

    def _table(self, columns: dict[str, Any]) -> Any:
        length = len(next(iter(columns.values())))
        return pa.table(
            {"policy": pa.repeat(self._policy, length), "run": np.full(length, self._run), **columns}
        )


def _take(packed: bytearray, layout: np.dtype[np.void]) -> Rows:
    rows = np.frombuffer(bytes(packed), layout)
    packed.clear()
    return rows


def _by_column(rows: Rows, order: NDArray[Any]) -> Columns:
    """A block at a time, which stays in the cache and is ten times as fast as a column at a time."""
    fields = rows.dtype.names or ()
    cells, columns = (
        rows.view(np.int64).reshape(-1, len(fields)),
        np.empty((len(fields), len(order)), np.int64),
    )
    for start in range(0, len(order), 1024):
        columns[:, start : start + 1024] = cells[order[start : start + 1024]].T
    return {name: column.view(rows.dtype[name]) for name, column in zip(fields, columns, strict=True)}


def _transpose(rows: list[Any], types: dict[str, type]) -> dict[str, Any]:
    return {
        name: pa.array([row[position] for row in rows], _ARROW_TYPES[kind])
        for position, (name, kind) in enumerate(types.items())
    }


def _columns(rows: Rows | Columns, names: str) -> dict[str, Any]:
    return {name: rows[name] for name in names.split()}


def _lookup(names: Any, indices: NDArray[Any]) -> Any:
    """The names at these indices, and null where an index is -1."""
    return pa.array(names, pa.string()).take(pa.array(indices, mask=indices < 0))


def _replace(columns: dict[str, NDArray[np.float64]], given: list[Sequence[float] | None]) -> None:
    """Overwrites the rows for which values are given."""
    rows = [row for row, values in enumerate(given) if values]
    for column, values in zip(columns.values(), zip(*filter(None, given), strict=True), strict=False):
        column[rows] = values


def _durations(rows: Rows | Columns) -> dict[str, NDArray[np.float64]]:
    """The time in each stage: none in one that was never reached, and up to the loss in one cut short."""
    ready, decided, sent, queued, started, computed, returned, ended = (
        np.fmin(rows[stage], rows["ended_s"]) for stage in _STAGES.split()
    )
    return {
        "uplink_s": sent - decided,
        "backhaul_s": (queued - sent) + (returned - computed),
        "wait_s": (decided - ready) + (started - queued),
        "compute_s": computed - started,
        "downlink_s": ended - returned,
    }
