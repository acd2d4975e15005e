"""What `check` prints: a study as vecsim has understood it."""

from collections import Counter
from collections.abc import Sequence

from vecsim.cli.data_overview import describe_data
from vecsim.cli.printing import plain_console
from vecsim.scenario.paths import split_file
from vecsim.scenario.phases import MEANINGS
from vecsim.study.plan import Study
from vecsim_analysis.labels import policy_label


def print_plan(study: Study, more: Sequence[str] = ()) -> None:
    """`more` are lines to follow those on the data files."""
    scenario, console = study.scenario, plain_console(width=1000)
    kinds: Counter[str] = Counter()
    for name, group in scenario.nodes.items():
        kinds[group.kind] += study.inputs.members[name]
    console.print(f"{study.source}: ok")
    console.print(f"  nodes     {', '.join(f'{count:,} {kind}' for kind, count in kinds.items())}")
    console.print(
        f"  runs      {scenario.runs} of {scenario.duration:g} s, each about {study.tasks_per_run:,.0f} tasks"
    )
    console.print(f"  policies  {', '.join(policy_label(spec.name, spec.oracle) for spec in study.policies)}")
    if study.axes:
        keys = " × ".join(" with ".join(axis) for axis in study.axes)
        total = len(study.points) * len(study.policies) * scenario.runs
        console.print(f"  sweep     {len(study.points):,} points of {keys}, so {total:,} runs in all")
    for name, phase in study.inputs.phases.items():
        if sum(study.inputs.members[group] for group in scenario.tasks[name].sources) > 1:
            console.print(f"  phase     of {name} is {phase}: {MEANINGS[phase]}")
    for line in [*describe_data(scenario, study.inputs), *more]:
        console.print(f"  {line}")
    for note in study.notes:
        console.print(f"  {note}")
    for spec in study.policies:
        if split_file(spec.reference):
            console.print(f"  runs the Python file {spec.reference}")
        elif ":" in spec.reference:
            console.print(f"  runs the Python module {spec.reference}")
    for key, plug_in in scenario.plug_ins.items():
        console.print(f"  {key} runs {'the Python file ' if plug_in.code_files else ''}{plug_in.use}")
