"""The commands. Each imports what it needs when called, so that `--help` is quick."""

from __future__ import annotations

import gc
import sys
from contextlib import redirect_stdout
from difflib import get_close_matches
from importlib.util import find_spec
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import click

from vecsim.cli import checking, inspecting, reproduce, workbench
from vecsim.cli.options import planned, study_options
from vecsim.errors import InputError, RunError

_COMPILED = not str(getattr(find_spec("vecsim.world.tasks.attempt"), "origin", "")).endswith(".py")
_BUILD = "with the compiled engine" if _COMPILED else "in plain Python"


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Takes anything that is not a command as a scenario to run."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Redirected output on Windows would get a code page that lacks ω, and many users' names.
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        return super().main(*args, **kwargs)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "--help", "-h", "--version"):
            if (meant := get_close_matches(args[0], self.commands, 1, 0.75)) and not Path(args[0]).exists():
                raise _Refusal(f"'{args[0]}' is no command or file. Did you mean '{meant[0]}'?")
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, RunError) as error:
            raise _Refusal(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise _Refusal("\n".join([str(error), *getattr(error, "__notes__", [])])) from None
        except KeyboardInterrupt as interruption:
            click.echo(" ".join(["\nStopped.", *getattr(interruption, "__notes__", [])]), err=True)
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[checking.check, *workbench.COMMANDS, inspecting.trace, inspecting.report, reproduce.reproduce],
    subcommand_metavar="SCENARIO | COMMAND ...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="vecsim", message=f"%(prog)s %(version)s, {_BUILD}")
def main() -> None:
    """Simulate task offloading in vehicular edge computing.

    \b
    vecsim volatility                   run a shipped scenario
    vecsim my.toml --policy mine.py     run your scenario with your policy
    vecsim run --help                   show every option of a run
    """
    gc.set_threshold(100_000)  # or a tenth of the start-up is spent searching the libraries for garbage


@main.command()
@study_options
@click.option("--baseline", metavar="POLICY", help="Compare the others with this one. [default: the first]")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="The folder for the results. [default: results/NAME]",
)
@click.option("--resume", is_flag=True, help="Keep earlier runs: your code and its data are unchanged.")
@click.option("--overwrite", is_flag=True, help="Replace the results in the --out folder. Other files stay.")
@click.option("--jobs", type=int, help="Processes to run at once. [default: one for each core]")
@click.option("--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--no-report", is_flag=True, help="Write the tables but no figures or report.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def run(
    out: Path | None, resume: bool, overwrite: bool, no_report: bool, as_json: bool, **options: Any
) -> None:
    """Run a scenario and write its results. The word `run` is optional."""
    from vecsim.cli.printing import print_json, print_summary
    from vecsim.study.api import choose_reuse, execute

    show = print_json if as_json else print_summary
    how = {name: options.pop(name) for name in ("jobs", "cluster")}
    how["reuse"] = choose_reuse(resume, overwrite, out is not None)
    try:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):  # a policy's prints must not spoil JSON
            study = planned(**options)
            folder = out or Path("results", study.name)
            results = execute(study, out=folder, report=not no_report, numbered=out is None, **how)
    except (InputError, RunError) as error:
        if error.results:
            show(error.results)
        raise
    show(results)


@main.command("list")
def list_() -> None:
    """List the shipped scenarios and the installed policies."""
    from vecsim.cli.printing import print_catalogue

    print_catalogue()
