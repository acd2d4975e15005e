"""The commands that help with writing a policy."""

import shlex
from pathlib import Path
from textwrap import indent

import click


@click.command("new-policy")
@click.argument("file", type=click.Path(path_type=Path))
def new_policy(file: Path) -> None:
    """Write a working policy to start from."""
    from vecsim.workbench.start import write_policy

    name, quoted = write_policy(file), shlex.quote(str(file))
    click.echo(f"Wrote the policy {name} to {file}. Edit it, and then:")
    click.echo(f"  vecsim check-policy {quoted}")
    click.echo(f"  vecsim volatility --policy {quoted} --policy qeva-ucb")


@click.command("check-policy")
@click.argument("policy", metavar="FILE.py[:Class]|NAME")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one key in every world, as in --set policy.Mine.exploration=0.1.",
)
def check_policy(policy: str, assignments: tuple[str, ...]) -> None:
    """Try a policy on small, awkward worlds. Exits with 1 if it breaks."""
    from vecsim.scenario.overrides import parse_assignment
    from vecsim.workbench import checks

    faults = []
    for name, fault in checks.check_policy(policy, dict(map(parse_assignment, assignments))):
        click.echo(f"FAILED  {name}\n{indent(fault, ' ' * 8)}" if fault else f"ok      {name}")
        faults.append(fault)
    click.echo(f"\n{faults.count(None)} of {len(faults)} checks passed.")
    if any(faults):
        raise SystemExit(1)


COMMANDS = new_policy, check_policy
