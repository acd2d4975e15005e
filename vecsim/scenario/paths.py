"""Where a path in a setting points."""

from pathlib import Path


class Typed(str):
    """Text that came from `--set` or `overrides=`, and not from the scenario file."""


def anchored(text: str, folder: Path) -> Path:
    """From the scenario's folder. A typed path starts where the user is, unless only the other exists."""
    here, beside = Path(text).expanduser(), folder / Path(text).expanduser()
    return (here if isinstance(text, Typed) and (here.exists() or not beside.exists()) else beside).resolve()
