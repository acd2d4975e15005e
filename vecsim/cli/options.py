"""The options that say which study is meant."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from vecsim.errors import InputError

if TYPE_CHECKING:
    from vecsim.study.plan import Study


def study_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("scenario"),
        click.option(
            "--policy",
            "policies",
            multiple=True,
            metavar="NAME|FILE.py[:Class]",
            help="Run this policy instead of the scenario's. Repeat it to compare several.",
        ),
        click.option(
            "--set",
            "assignments",
            multiple=True,
            metavar="KEY=VALUE",
            help="Change one key, as in --set 'nodes.vu.cpu=1 GHz'.",
        ),
        click.option(
            "--sweep",
            "sweeps",
            multiple=True,
            metavar="KEY=A,B",
            help="Run at each of these values, instead of the scenario's sweep. Repeat it for a grid.",
        ),
        click.option("--in-step", is_flag=True, help="Move the swept keys together, not as a grid."),
        click.option("--no-sweep", is_flag=True, help="Turn the scenario's sweep off."),
        click.option("--runs", type=int, help="Replications of each policy."),
        click.option("--seed", type=int, help="The seed that all runs derive theirs from."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def planned(
    scenario: str,
    policies: tuple[str, ...],
    assignments: tuple[str, ...],
    sweeps: tuple[str, ...],
    in_step: bool,
    no_sweep: bool,
    **others: Any,
) -> Study:
    from vecsim.scenario.overrides import parse_assignment
    from vecsim.scenario.sweep import IN_STEP, parse_sweep
    from vecsim.study.plan import plan

    sweep = {**parse_sweep(sweeps), **({IN_STEP: True} if in_step else {})}
    if no_sweep and sweep:
        raise InputError("--no-sweep cannot go with --sweep or --in-step. Remove one.")
    overrides = dict(map(parse_assignment, assignments))
    return plan(scenario, policies or None, overrides, sweep=sweep if sweep or no_sweep else None, **others)
