"""A discrete-event simulator of task offloading in vehicular edge computing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vecsim.errors import InputError, PolicyError, RunError
from vecsim.plug_ins.bases import Cost, Mobility, PathLoss, Process, Rates, Scheduler
from vecsim.policy.base import CentralPolicy, Policy
from vecsim.policy.rounds.view import Controls, Round, Row
from vecsim.policy.types import (
    Buffered,
    Candidate,
    Decision,
    Decline,
    Ending,
    Estimate,
    NodeView,
    Outcome,
    Part,
    Request,
    Step,
    Task,
    Transmission,
    WorldView,
)

if TYPE_CHECKING:
    from vecsim.inputs.traffic.frame import read_traffic
    from vecsim.policy.observer import Observer
    from vecsim.policy.rounds.actor import Actor
    from vecsim.policy.rounds.observer import RoundObserver
    from vecsim.policy.rounds.policy import RoundPolicy
    from vecsim.policy.slots import SlotPolicy, Slots
    from vecsim.study.api import run
    from vecsim.study.replay import task_story
    from vecsim.trace.results import Results, open_results

__all__ = [
    "Actor",
    "Buffered",
    "Candidate",
    "CentralPolicy",
    "Controls",
    "Cost",
    "Decision",
    "Decline",
    "Ending",
    "Estimate",
    "InputError",
    "Mobility",
    "NodeView",
    "Observer",
    "Outcome",
    "Part",
    "PathLoss",
    "Policy",
    "PolicyError",
    "Process",
    "Rates",
    "Request",
    "Results",
    "Round",
    "RoundObserver",
    "RoundPolicy",
    "Row",
    "RunError",
    "Scheduler",
    "SlotPolicy",
    "Slots",
    "Step",
    "Task",
    "Transmission",
    "WorldView",
    "open_results",
    "read_traffic",
    "run",
    "task_story",
]

# These bring in numpy, pydantic and pyarrow, which `vecsim --help` should not wait for.
_LAZY = {
    "Observer": "policy.observer",
    "Actor": "policy.rounds.actor",
    "RoundObserver": "policy.rounds.observer",
    "RoundPolicy": "policy.rounds.policy",
    "SlotPolicy": "policy.slots",
    "Slots": "policy.slots",
    "run": "study.api",
    "task_story": "study.replay",
    "open_results": "trace.results",
    "Results": "trace.results",
    "read_traffic": "inputs.traffic.frame",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'vecsim' has no attribute {name!r}")
    return getattr(import_module(f"vecsim.{_LAZY[name]}"), name)
