"""Where a path in a setting points."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vecsim.errors import InputError


class Typed(str):
    """Text that came from `--set` or `overrides=`, and not from the scenario file."""


def unmarked(value: Any) -> Any:
    """With plain text in place of `Typed`."""
    if isinstance(value, dict):
        return {key: unmarked(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(unmarked, value))
    return str(value) if isinstance(value, Typed) else value


def anchored(text: str, folder: Path) -> Path:
    """From the scenario's folder. A typed path starts where the user is, unless only the other exists."""
    try:
        here, beside = Path(text).expanduser(), folder / Path(text).expanduser()
        found_here, found_beside = here.exists(), beside.exists()
        return (here if isinstance(text, Typed) and (found_here or not found_beside) else beside).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{text!r:.200} is not a usable path: {getattr(error, 'strerror', error)}") from None


def split_file(reference: str) -> tuple[Path, str] | None:
    """The file and class of `FILE.py[:Class]`, or None for any other reference."""
    if reference.endswith(".py"):
        return Path(reference), ""
    file, _, name = reference.rpartition(":")
    return (Path(file), name) if file.endswith(".py") else None


def anchored_reference(reference: str, base: Path) -> str:
    if in_file := split_file(reference):
        return f"{anchored(type(reference)(in_file[0]), base)}:{in_file[1]}".removesuffix(":")
    return reference


def paths_in(value: object) -> Iterator[Path]:
    """Those of a parameter, which may be a list."""
    if isinstance(value, Path):
        yield value.resolve()
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from paths_in(inner)
