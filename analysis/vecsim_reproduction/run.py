"""Running every study of the reproduction in one folder."""

import sys
from hashlib import sha256
from itertools import chain, count
from pathlib import Path

from vecsim import InputError, Results
from vecsim_reproduction.experiments import DQN, Experiment, experiments

_STAMP = ".vecsim-reproduction"
_UNTRAINED = Experiment("priced-split", [DQN], {f"policy.{DQN}.episodes": 0}, runs=1)


def run_studies(out: Path | None, jobs: int | None, quick: bool) -> tuple[Path, dict[str, Results]]:
    """The folder, and the results of each study."""
    planned = experiments(quick)
    stamp = _stamp(planned)
    folder = out or _default_folder(quick, stamp)
    if not _is_free(folder, stamp):
        held = (
            "a reproduction with another --quick or version" if (folder / _STAMP).exists() else "other files"
        )
        raise InputError(f"{folder}: already holds {held}. Choose a new or empty folder.")
    (folder / _STAMP / stamp).mkdir(parents=True, exist_ok=True)
    studies = {}
    for number, (name, experiment) in enumerate(planned.items(), start=1):
        print(f"Study {number} of {len(planned)}: {name}", file=sys.stderr)
        studies[name] = experiment.run(jobs, folder / "studies" / name)
    return folder, studies


def _stamp(planned: dict[str, Experiment]) -> str:
    """Differs with the studies and the code. Its short run also refuses early if PyTorch is missing."""
    versions = _UNTRAINED.run(jobs=1, progress=False).manifest["versions"]
    scenarios = [experiment.file.read_bytes() for experiment in planned.values()]
    return sha256(repr((versions, planned, scenarios)).encode()).hexdigest()


def _default_folder(quick: bool, stamp: str) -> Path:
    name = "reproduction-quick" if quick else "reproduction"
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(folder for each in names if _is_free(folder := Path("results", each), stamp))


def _is_free(folder: Path, stamp: str) -> bool:
    """The stamp is the name of a folder, so that no kill can leave half of it."""
    return (
        not folder.exists()
        or (folder / _STAMP / stamp).exists()
        or (folder.is_dir() and not any(folder.iterdir()))
    )
