"""Running every study of the reproduction in one folder."""

import json
import sys
from hashlib import sha256
from pathlib import Path

from vecsim.errors import InputError
from vecsim.reproduction.experiments import experiments
from vecsim.study.api import execute
from vecsim.study.describe import describe
from vecsim.trace.folder import numbered_paths
from vecsim.trace.results import Results

_STAMP = ".vecsim-reproduction"


def run_studies(out: Path | None, jobs: int | None, quick: bool) -> tuple[Path, dict[str, Results]]:
    """The folder, and the results of each study. All are checked before the first starts."""
    plans = {name: experiment.plan() for name, experiment in experiments(quick).items()}
    stamp = sha256(json.dumps([describe(study) for study in plans.values()]).encode()).hexdigest()
    default = Path("results", "reproduction-quick" if quick else "reproduction")
    folder = out or next(each for each in numbered_paths(default) if _is_free(each, stamp))
    if not _is_free(folder, stamp):
        held = (
            "a reproduction with another --quick or version" if (folder / _STAMP).exists() else "other files"
        )
        raise InputError(f"{folder}: already holds {held}. Choose a new or empty folder.")
    (folder / _STAMP / stamp).mkdir(parents=True, exist_ok=True)
    studies = {}
    for number, (name, study) in enumerate(plans.items(), start=1):
        print(f"Study {number} of {len(plans)}: {name}", file=sys.stderr)
        studies[name] = execute(study, jobs, folder / "studies" / name, report=False)
    return folder, studies


def _is_free(folder: Path, stamp: str) -> bool:
    """The stamp is the name of a folder, so that no kill can leave half of it."""
    return (
        not folder.exists()
        or (folder / _STAMP / stamp).exists()
        or (folder.is_dir() and not any(folder.iterdir()))
    )
