"""All that a cluster's worker needs for a study, and what the worker does with it."""

import pickle
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import cloudpickle

from vecsim.errors import InputError
from vecsim.policy import sources
from vecsim.policy.specs import PolicySpec
from vecsim.study.fingerprints import installed_hashes, plug_in_files, policy_files, read_parameters, versions
from vecsim.study.job import Ending, Job, perform
from vecsim.study.plan import Point, Study

_MUST_MATCH = ("vecsim source", "numpy", "simpy", "scipy")
_one_at_a_time = Lock()  # runs in threads would share a policy's modules, and gain no speed


@dataclass
class Parcel:
    points: bytes
    files: dict[str, bytes]
    versions: dict[str, str]
    installed: dict[str, list[str]]  # the hashes of each policy that workers import for themselves

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what one worker has unpacked, when it hands the parcel to another."""
        return Parcel, (self.points, self.files, self.versions, self.installed)

    def __sizeof__(self) -> int:
        return len(self.points) + sum(map(len, self.files.values()))

    @cached_property
    def folder(self) -> TemporaryDirectory[str]:
        """It goes when the worker drops the parcel."""
        return TemporaryDirectory(prefix="vecsim-")

    @cached_property
    def unpacked(self) -> list[Point]:
        if other := [name for name in _MUST_MATCH if versions()[name] != self.versions[name]]:
            raise InputError(f"a worker has another version of: {', '.join(other)}. Install the same there.")
        for name, content in self.files.items():
            (copy := sources.located(Path(name))).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        points: list[Point] = pickle.loads(self.points)
        for spec in {spec.reference: spec for point in points for spec in point.policies}.values():
            if list(installed_hashes(spec).values()) != self.installed.get(spec.reference, []):
                raise InputError(
                    f"a worker has another version of '{spec.reference}'. Install the same there."
                )
        return [replace(point, policies=list(map(_relocated, point.policies))) for point in points]


def pack(study: Study) -> bytes:
    specs = [spec for point in study.points for spec in point.policies]
    files = {file for spec in specs for file in policy_files(spec)}
    files |= {file for point in study.points for file in plug_in_files(point.inputs)}
    plug_ins = [each for point in study.points for each in point.scenario.plug_ins.values()]
    files |= {file for each in plug_ins for file in each.data_files}
    installed = {spec.reference: list(installed_hashes(spec).values()) for spec in specs}
    contents = {str(file): file.read_bytes() for file in files}
    return pickle.dumps(Parcel(_by_value(study.points, specs), contents, versions(), installed))


def perform_remotely(job: Job, parcel: Parcel) -> tuple[Ending, dict[str, bytes]]:
    """How the run ended, and the files that it streamed to the worker's disk."""
    with _one_at_a_time, TemporaryDirectory(prefix="vecsim-") as folder:
        token = sources.mirror.set(Path(parcel.folder.name))
        try:
            here = replace(job, scratch=job.scratch and Path(folder, "run"))
            ending = perform(here, parcel.unpacked[job.key.point])
        finally:
            sources.mirror.reset(token)
        written = list(ending.iterdir()) if isinstance(ending, Path) else []
        return ending, {file.name: file.read_bytes() for file in written}


def _by_value(points: list[Point], specs: list[PolicySpec]) -> bytes:
    """Classes from the user's own modules travel whole, as workers cannot import them."""
    names = {cls.__module__ for spec in specs if isinstance(spec.source, type) for cls in spec.source.__mro__}
    modules = [sys.modules[name] for name in names & sys.modules.keys()]
    own = [each for each in modules if sources.is_own(each.__name__, getattr(each, "__file__", None))]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(points))
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _relocated(spec: PolicySpec) -> PolicySpec:
    return replace(spec, parameters=spec.parameters | sources.all_located(read_parameters(spec)))
