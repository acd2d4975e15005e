"""The events table, derived from the timestamps that tasks and parts already carry."""

import pandas as pd

from vecsim_analysis.stages import attempts_of

# For each attempt: the event, its timestamp, and the node at which it happens.
_STAGES = [
    ("decided", "decided_s", "vehicle"),
    ("sent", "sent_s", "vehicle"),
    ("queued", "queued_s", "server"),
    ("started", "started_s", "server"),
    ("computed", "computed_s", "server"),
]
STATUSES = ["done", "late", "failed"]
TASK_EVENTS = ["created", *(event for event, _, _ in _STAGES), "lost", *STATUSES]
EVENTS = [*TASK_EVENTS, "enter", "leave", "down", "up", "link_down", "link_up"]
COLUMNS = ["policy", "run", "time_s", "event", "node", "task", "server", "reason"]


def derive_events(tasks: pd.DataFrame, parts: pd.DataFrame, presence: pd.DataFrame) -> pd.DataFrame:
    """By time. In one moment, nodes leave and enter first, then come each task's events in their order."""
    attempts = attempts_of(tasks, parts)
    offloaded = attempts[attempts["server"] != attempts["vehicle"]]
    lost = parts[parts["status"] == "lost"]
    pieces = [
        presence.assign(attempt=0),
        _events(tasks.assign(attempt=0, server=None, reason=None), "created", "created_s", "vehicle"),
        *(
            _events((offloaded if event == "sent" else attempts).assign(reason=None), event, time, node)
            for event, time, node in _STAGES
        ),
        _events(lost, "lost", "ended_s", "server"),
        _events(tasks.assign(attempt=float("inf")), tasks["status"], "ended_s", "vehicle"),
    ]
    events = pd.concat(pieces, ignore_index=True)
    events["order"] = events["policy"].map({name: i for i, name in enumerate(presence["policy"].unique())})
    events = events.sort_values(
        ["order", "run", "time_s", "task", "attempt"], na_position="first", kind="stable"
    )
    return as_events(events)


def as_events(rows: pd.DataFrame) -> pd.DataFrame:
    """With the columns and types of the events table."""
    text = rows["policy"].dtype
    types = {"task": "Int64", "server": text, "reason": text}
    return rows.reindex(columns=COLUMNS).astype(types).reset_index(drop=True)


def _events(rows: pd.DataFrame, event: "str | pd.Series[str]", time: str, node: str) -> pd.DataFrame:
    events = rows.assign(event=event, time_s=rows[time], node=rows[node])
    return events.loc[events["time_s"].notna(), [*COLUMNS, "attempt"]]
