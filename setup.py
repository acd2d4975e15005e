"""With VECSIM_COMPILE=1, compiles the engine's own source with mypyc. The metadata is in setup.cfg."""

import os
from pathlib import Path

from setuptools import setup

# These run once for each run, spend their time in numpy, or have a class that plain Python extends.
UNCOMPILED = {"__init__", "construction", "gauge", "population", "shadowing"}


def extensions():
    from mypyc.build import mypycify

    engine = [path.as_posix() for path in Path("vecsim/world").rglob("*.py") if path.stem not in UNCOMPILED]
    hot = [*sorted(engine), "vecsim/formulas/__init__.py", "policies/vecsim_policies/ucb_index.py"]
    # Libraries are left untyped: reading them would take minutes, and make the build depend on them.
    lenient = ["--config-file=", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    modules = mypycify([*lenient, *hot], opt_level="2", debug_level="0", group_name="vecsim_engine")
    for module in modules if os.name == "posix" else ():
        # A fused multiply-add rounds differently from Python, which would change results.
        module.extra_compile_args.append("-ffp-contract=off")
    return modules


setup(ext_modules=extensions() if os.environ.get("VECSIM_COMPILE") == "1" else [])
