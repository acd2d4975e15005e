"""Finding and loading scenario files."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vecsim.errors import InputError, SettingError, suggest
from vecsim.scenario.checks import check
from vecsim.scenario.messages import explain
from vecsim.scenario.overrides import Document, with_overrides
from vecsim.scenario.settings import Scenario

MAX_FILE_BYTES = 10_000_000
_MAX_REPORTED = 5
_LOOK_ALIKES = {"Zs", "Zl", "Cf", "Pi", "Pf", "Pd", "Sm"}  # spaces, invisible marks, quotes, dashes and minus


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("vecsim_scenarios"))).glob("*.toml"))}


def find(name: str | PathLike[str]) -> Path:
    """The file of that name, or else the shipped scenario."""
    path = Path(name)
    if path.is_file():
        return path
    if str(name) in shipped():
        return shipped()[str(name)]
    known = [*shipped(), *map(str, path.parent.glob("*.toml"))]
    raise InputError(f"{name}: no such scenario file or shipped scenario. {suggest(str(name), known)}")


def load(path: Path, overrides: Mapping[str, Any], document: Document | None = None) -> Scenario:
    """`document` is what the file holds, if it has been read already."""
    with naming(path):
        return parse(with_overrides(document or read(path), overrides), path.parent)


def parse(document: Document, folder: Path = Path()) -> Scenario:
    try:
        scenario = Scenario.model_validate(document, context=folder)
    except ValidationError as invalid:
        # Only the first fault at a key is news: a bad entry also makes its list too short.
        problems: dict[str, SettingError] = {}
        for problem in map(explain, invalid.errors()):
            problems.setdefault(problem.key, problem)
        raise InputError("\n".join(map(str, list(problems.values())[:_MAX_REPORTED]))) from None
    check(scenario)
    return scenario


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Puts the file's name before each input error raised inside."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{source}: its lists or tables are nested too deeply.") from None
    except InputError as error:
        raise InputError("\n".join(f"{source}: {line}" for line in str(error).splitlines())) from None


def read(path: Path) -> Document:
    """A TOML file, or the scenario inside the manifest of a results folder."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_FILE_BYTES // 10**6} MB for a scenario.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return dict(json.loads(text)["scenario"]) if path.suffix == ".json" else tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text. Save the scenario as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"is not valid TOML: {error}. {_likely_cause(text, str(error))}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError("is neither a TOML scenario nor the manifest.json of a results folder.") from None


def _likely_cause(text: str, error: str) -> str:
    """Text pasted from a page brings spaces, quotes and dashes that only look like the plain ones."""
    place = re.search(r"line (\d+), column (\d+)\)$", error)
    rest = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :] if place else ""
    for character in rest.partition("#")[0]:
        if not character.isascii() and unicodedata.category(character) in _LOOK_ALIKES:
            name = unicodedata.name(character, "character").lower()
            return (
                f"The line has a {name} (U+{ord(character):04X}), as pasted text can. Type that part again."
            )
    return 'Quantities need quotes, as in cpu = "2 GHz".'
