"""Compiles the engine's own source with mypyc where that is possible. The metadata is in setup.cfg.

VECSIM_COMPILE=0 never compiles, and VECSIM_COMPILE=1 fails if it cannot.
"""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext

CHOICE = os.environ.get("VECSIM_COMPILE")
# These run once for each run, spend their time in numpy, or have a class that plain Python extends.
UNCOMPILED = {
    "__init__",
    "build",
    "context",
    "environment",
    "faults",
    "population",
    "processes",
    "progress",
    "shadowing",
    "spectrum",
    "time_slots",
}
BESIDES = [
    "vecsim/formulas/scalar.py",
    "vecsim/inputs/roads/driving.py",
    "vecsim/inputs/roads/search.py",
    "vecsim/policy/features.py",
    "vecsim/policy/rounds/controls.py",
    "vecsim/policy/rounds/feasible.py",
    "vecsim/policy/rounds/features.py",
    "vecsim/policy/rounds/rows.py",
    "vecsim/policy/slot_filling.py",
    "policies/vecsim_policies/contextual/congestion.py",
    "policies/vecsim_policies/contextual/knowledge.py",
    "policies/vecsim_policies/contextual/service.py",
    "policies/vecsim_policies/contextual/waiting.py",
    "policies/vecsim_policies/list_scheduling.py",
    "policies/vecsim_policies/ucb_index.py",
]


def extensions():
    from mypyc.build import mypycify

    engine = [path.as_posix() for path in Path("vecsim/world").rglob("*.py") if path.stem not in UNCOMPILED]
    # Libraries are left untyped: reading them would take minutes, and make the build depend on them.
    lenient = ["--config-file=", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    arguments = [*lenient, *sorted(engine), *BESIDES]
    modules = mypycify(arguments, opt_level="2", debug_level="0", group_name="vecsim_engine")
    for module in modules if os.name == "posix" else ():
        # A fused multiply-add rounds differently from Python, which would change results.
        module.extra_compile_args.append("-ffp-contract=off")
        # Or no call within the library could be inlined.
        module.extra_compile_args += ["-fno-semantic-interposition"]
    return modules


@contextmanager
def optional(undo=lambda: None):
    try:
        yield
    except (Exception, SystemExit) as error:  # mypyc exits if it cannot translate for this Python
        if CHOICE == "1":
            raise
        undo()
        print(f"The engine stays in plain Python, at under half the speed: {error}", file=sys.stderr)


class AllOrNothing(build_ext):
    """Compiled modules need each other, so one that fails takes the others with it."""

    def run(self):
        with optional(self._remove_outputs):
            super().run()

    def _remove_outputs(self):
        for file in self.get_outputs():
            Path(file).unlink(missing_ok=True)


modules = []
if CHOICE != "0" and "bdist_wheel" in sys.argv:  # in an editable install, they would hide later edits
    with optional():
        modules = extensions()
setup(ext_modules=modules, cmdclass={"build_ext": AllOrNothing})
