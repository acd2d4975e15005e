"""All that a cluster's worker needs for a study, and what the worker does with it."""

import pickle
import sys
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import cloudpickle

from vecsim.errors import InputError
from vecsim.plug_ins import sources
from vecsim.plug_ins.imports import Values, base_path, start_worker
from vecsim.plug_ins.loading import load_plug_in
from vecsim.plug_ins.specs import PolicySpec
from vecsim.plug_ins.user_code import code_of, helper_values, plug_in_code
from vecsim.study.fingerprints import hashes, plug_in_files, policy_files, read_parameters, versions
from vecsim.study.plan import Point, Study
from vecsim.study.run import PlannedRun, RunResult, perform

_MUST_MATCH = ("vecsim source", "numpy", "simpy", "scipy")
_one_at_a_time = Lock()  # runs in threads would share a policy's modules, and gain no speed
_own_path = cache(base_path)  # a worker's sys.path before its first study
_latest: list[Path] = []  # the folder of the bundle whose helpers are imported


@dataclass
class WorkerBundle:
    points: bytes
    files: dict[str, bytes]
    versions: dict[str, str]
    helpers: sources.Helpers
    values: Values
    code: list[set[str]]  # the hashes of each point's code

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what one worker has unpacked, when it hands the bundle to another."""
        return WorkerBundle, tuple(getattr(self, each.name) for each in fields(self))

    def __sizeof__(self) -> int:
        return len(self.points) + sum(map(len, self.files.values()))

    @cached_property
    def folder(self) -> TemporaryDirectory[str]:
        """It goes when the worker drops the bundle."""
        return TemporaryDirectory(prefix="vecsim-")

    def point(self, number: int) -> Point:
        """A worker outlives a study, and may take turns between two. Each must get its own helpers."""
        if _latest != [Path(self.folder.name)]:
            _latest.clear()
            self._unpacked = self._unpack()
            _latest.append(Path(self.folder.name))
        return self._unpacked[number]

    def _unpack(self) -> list[Point]:
        if other := [name for name in _MUST_MATCH if versions()[name] != self.versions[name]]:
            raise InputError(f"a worker has another version of: {', '.join(other)}. Install the same there.")
        for name, content in self.files.items():
            (copy := sources.located(Path(name))).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        start_worker(_own_path(), self.values)
        # A package that is installed here is used as it is, since its data files are not in the bundle.
        lacking = [places for name, places in self.helpers.items() if not sources.find_module(name)]
        sys.path += {str(sources.located(place).parent) for places in lacking for place in places}
        points: list[Point] = pickle.loads(self.points)
        for point, sent in zip(points, self.code, strict=True):
            if other := [file for file, digest in _code_hashes(point).items() if digest not in sent]:
                raise InputError(f"a worker has another version of {other[0]}. Install the same there.")
        return [replace(point, policies=list(map(_relocated, point.policies))) for point in points]


def pack(study: Study) -> bytes:
    specs = [spec for point in study.points for spec in point.policies]
    files = {file for spec in specs for file in policy_files(spec)}
    files |= {file for point in study.points for file in plug_in_files(point.scenario)}
    plug_ins = [each for point in study.points for each in point.scenario.plug_ins.values()]
    files |= {file for each in plug_ins for file in each.data_files}
    contents = {str(file): file.read_bytes() for file in files}
    code = [set(_code_hashes(point).values()) for point in study.points]
    points, values = _by_value(study.points, specs), helper_values(study.helpers)
    return pickle.dumps(WorkerBundle(points, contents, versions(), study.helpers, values, code))


def _code_hashes(point: Point) -> dict[str, str]:
    """Each file is loaded first, as it may add to sys.path."""
    for key, plug_in in point.scenario.plug_ins.items():
        load_plug_in(plug_in.use, key)
    for spec in point.policies:
        spec.load()
    codes = [*plug_in_code(point.scenario), *(code_of(spec.source) for spec in point.policies)]
    return hashes(file for code in codes for file in code.files)


def perform_remotely(run: PlannedRun, bundle: WorkerBundle) -> tuple[RunResult, dict[str, bytes]]:
    """How the run ended, and the files that it streamed to the worker's disk."""
    with _one_at_a_time, TemporaryDirectory(prefix="vecsim-") as folder:
        token = sources.mirror.set(Path(bundle.folder.name))
        try:
            here = replace(run, scratch=run.scratch and Path(folder, "run"))
            result = perform(here, bundle.point(run.key.point))
        finally:
            sources.mirror.reset(token)
        written = list(result.iterdir()) if isinstance(result, Path) else []
        return result, {file.name: file.read_bytes() for file in written}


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
