"""A sweep: the keys that a study varies, and the points that they make."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from math import isnan, prod
from os import PathLike, fspath
from typing import Any

from vecsim.errors import InputError, SettingError, suggest
from vecsim.scenario.overrides import Document, parse_assignment, with_overrides

MAX_POINTS = 1000
IN_STEP = "in_step"
_UNSWEEPABLE = {
    "runs": "every point has the same runs. Set runs once.",
    "policies": "every point has the same policies. List them all in policies.",
    "policy": "name one parameter, as in policy.ucb.exploration.",
    "sweep": "name a setting, such as radio.bandwidth.",
}
_ALSO_COLUMNS = {"cost", "regret", "tasks", "warmup"}

Label = bool | int | float | str
Labels = dict[str, Label]  # a point's value in each swept column


@dataclass(frozen=True)
class Sweep:
    """A grid of axes. The keys of one axis move in step. With no axis there is one point."""

    axes: list[dict[str, list[Any]]]

    @property
    def columns(self) -> list[list[str]]:
        return [[_column(key) for key in axis] for axis in self.axes]

    def points(self) -> Iterator[tuple[dict[str, Any], Labels]]:
        """The overrides and the labels of each point. The last axis changes fastest."""
        for steps in product(*map(_steps, self.axes)):
            cells = [cell for step in steps for cell in step]
            yield {key: value for key, value, _ in cells}, {_column(key): label for key, _, label in cells}


def choose_sweep(document: Document, overrides: Mapping[str, Any], given: Mapping[str, Any] | None) -> Sweep:
    """`given`, or else the scenario's sweep without the keys that `overrides` fixes."""
    own = given is None or list(given) == [IN_STEP]
    table = with_overrides(document, overrides).get("sweep", {}) if own else {}
    if not isinstance(table, Mapping):
        raise SettingError(
            "sweep", 'expected a table with lines like "radio.bandwidth" = ["1 MHz", "5 MHz"].'
        )
    table = {**table, **(given or {})}
    in_step = table.pop(IN_STEP, False)
    lists = {key: _values(key, values) for key, values in _flattened(table)}
    together = _together(in_step, lists)
    fixed = [name for name, _ in _flattened(overrides)]
    for key in [key for key in lists if any(f"{name}.".startswith(f"{key}.") for name in fixed)]:
        if not own:
            raise SettingError(f"sweep.{key}", "is both set and swept. Remove one of the two.")
        del lists[key]
    axes: dict[str, dict[str, list[Any]]] = {}
    for key, values in lists.items():
        axes.setdefault(IN_STEP if key in together else key, {})[key] = values
    _check_axes(list(axes.values()))
    return Sweep(list(axes.values()))


def parse_sweep(texts: Iterable[str]) -> dict[str, list[Any]]:
    """Each KEY=A,B of the command line, where a value is read as for `--set`."""
    lists: dict[str, list[Any]] = {}
    for text in texts:
        key, _, values = (piece.strip() for piece in text.partition("="))
        pieces = _split(values)
        if not (key and all(pieces)):
            raise InputError(f"--sweep {text}: write KEY=A,B, such as --sweep 'nodes.vu.cpu=1 GHz,2 GHz'.")
        if key in lists:
            raise InputError(f"--sweep {key}: is given twice. List all its values once.")
        try:
            parsed = [parse_assignment(f"{key}={piece}")[1] for piece in pieces]
        except InputError as error:
            raise InputError(str(error).replace("--set", "--sweep", 1)) from None
        lists[key] = parsed[0] if len(parsed) == 1 and isinstance(parsed[0], list) else parsed
    return lists


def _split(text: str) -> list[str]:
    """At the commas outside brackets and quotes."""
    pieces, depth, quoted = [""], 0, False
    for character in text:
        quoted ^= character == '"'
        depth += 0 if quoted else (character in "[{") - (character in "]}")
        if character == "," and not (depth or quoted):
            pieces.append("")
        else:
            pieces[-1] += character
    return [piece.strip() for piece in pieces]


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML makes nested tables of a dotted key that has no quotes."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _values(key: str, raw: Any) -> list[Any]:
    if key in _UNSWEEPABLE:
        raise SettingError(f"sweep.{key}", f"cannot be swept: {_UNSWEEPABLE[key]}")
    listed = isinstance(raw, Iterable) and not isinstance(raw, str | set)
    values = list(islice(raw, MAX_POINTS + 1)) if listed else []
    if not values:
        raise SettingError(f"sweep.{key}", f'expected a list such as ["1 MHz", "5 MHz"], not {raw!r:.60}.')
    return [value.tolist() if hasattr(value, "tolist") else value for value in values]


def _together(in_step: Any, lists: dict[str, list[Any]]) -> list[str]:
    if isinstance(in_step, bool):
        return list(lists) if in_step else []
    if not isinstance(in_step, list | tuple):
        raise SettingError(f"sweep.{IN_STEP}", "expected true, or a list of the keys that move together.")
    for key in map(str, in_step):
        if key not in lists:
            raise SettingError(f"sweep.{IN_STEP}", f"'{key}' is not swept. {suggest(key, lists)}")
    return list(in_step)


def _check_axes(axes: list[dict[str, list[Any]]]) -> None:
    if prod(max(map(len, axis.values())) for axis in axes) > MAX_POINTS:
        raise SettingError("sweep", f"has more points than the limit of {MAX_POINTS:,}. Use fewer values.")
    for axis in axes:
        if len(set(map(len, axis.values()))) > 1:
            counts = ", ".join(f"{key} has {len(values)}" for key, values in axis.items())
            raise SettingError("sweep", f"keys in step need equally many values, but {counts}.")
        steps = [tuple(label for _, _, label in step) for step in _steps(axis)]
        if len(set(steps)) < len(steps):
            raise SettingError(f"sweep.{next(iter(axis))}", "has a value twice. Remove one.")


def _steps(axis: dict[str, list[Any]]) -> list[tuple[tuple[str, Any, Label], ...]]:
    cells = [
        [(key, value, label) for value, label in zip(values, _labels(values), strict=True)]
        for key, values in axis.items()
    ]
    return list(zip(*cells, strict=True))


def _labels(values: list[Any]) -> list[Any]:
    """The values as written, in one type so that they fit one column."""
    types = set(map(type, values))
    fit = all(abs(value) < 2**63 for value in values if type(value) is int)
    if fit and types in ({bool}, {int}):
        return values
    if fit and types <= {int, float} and not any(map(isnan, values)):
        return list(map(float, values))
    return [
        str(fspath(value)) if isinstance(value, str | PathLike) else json.dumps(value, default=str)
        for value in values
    ]


def _column(key: str) -> str:
    return f"sweep.{key}" if key in _ALSO_COLUMNS else key
