"""The commands. Each imports what it needs when called, so that `--help` is quick."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vecsim.errors import InputError, PolicyError

if TYPE_CHECKING:
    from vecsim.study.plan import Study


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Takes anything that is not a command as a scenario to run."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "--help", "-h", "--version"):
            if not Path(args[0]).exists() and (meant := get_close_matches(args[0], self.commands, 1, 0.75)):
                raise _Refusal(f"'{args[0]}' is no command or file. Did you mean '{meant[0]}'?")
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, PolicyError) as error:
            raise _Refusal(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise _Refusal(str(error)) from None


@click.group(
    cls=_Commands,
    subcommand_metavar="SCENARIO | COMMAND ...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="vecsim")
def main() -> None:
    """Simulate task offloading in vehicular edge computing.

    \b
    vecsim volatility                   run a shipped scenario
    vecsim my.toml --policy mine.py     run your scenario with your policy
    vecsim run --help                   show every option of a run
    """


def _study_options(command: Callable[..., None]) -> Callable[..., None]:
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
        click.option("--runs", type=int, help="Replications of each policy."),
        click.option("--seed", type=int, help="The seed that all runs derive theirs from."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _plan(scenario: str, policies: tuple[str, ...], assignments: tuple[str, ...], **counts: Any) -> Study:
    from vecsim.scenario.overrides import parse_assignment
    from vecsim.study.plan import plan

    return plan(scenario, policies or None, dict(map(parse_assignment, assignments)), **counts)


@main.command()
@_study_options
@click.option("--out", type=click.Path(path_type=Path), help="A new or empty folder. [default: results/NAME]")
@click.option("--jobs", type=int, help="Processes to run at once. [default: one for each core]")
@click.option("--no-report", is_flag=True, help="Write the tables but no figures.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def run(out: Path | None, jobs: int | None, no_report: bool, as_json: bool, **options: Any) -> None:
    """Run a scenario and write its results. The word `run` is optional."""
    from vecsim.cli.printing import print_json, print_summary
    from vecsim.study.api import execute
    from vecsim.trace.folder import check_writable, save

    with redirect_stdout(sys.stderr if as_json else sys.stdout):  # a policy's prints must not spoil the JSON
        study = _plan(**options)
        if out is None:
            check_writable(Path("results"))
        results = execute(study, jobs, out, not no_report, progress=True)
    if out is None:
        results.path = save(results, Path("results", study.name), not no_report)
    (print_json if as_json else print_summary)(results)


@main.command()
@_study_options
def check(**options: Any) -> None:
    """Check a scenario and its policies without running it."""
    from vecsim.cli.printing import print_plan

    print_plan(_plan(**options))


@main.command("list")
def list_() -> None:
    """List the shipped scenarios and the installed policies."""
    from vecsim.cli.printing import print_catalogue

    print_catalogue()
