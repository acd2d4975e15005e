"""How policies, points and metrics are named in tables and figures."""

from collections.abc import Iterable, Mapping
from typing import Any

METRIC_LABELS = {
    "cost": "Mean cost per task",
    "latency_s": "Mean latency (s)",
    "system_latency_s": "System latency (s)",
    "failed_share": "Failed share",
    "late_share": "Late share",
    "energy_j": "Mean energy per task (J)",
    "payment": "Mean payment per task",
    "regret": "Regret of a run",
    "optimal_share": "Share of optimal choices",
}


def policy_label(policy: str, oracle: bool) -> str:
    return f"{policy} (oracle)" if oracle else policy


def first_few(names: Iterable[str], most: int = 3) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (" and others" if len(names) > most else "")


def point_label(labels: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in labels.items())
