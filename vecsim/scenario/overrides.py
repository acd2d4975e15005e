"""Changing single keys of a scenario document, as `--set` and `overrides=` do."""

import tomllib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import cache
from os import PathLike, fspath
from typing import Any, Literal, get_args, get_origin

from vecsim.errors import InputError, SettingError, suggest
from vecsim.scenario.paths import Typed
from vecsim.scenario.settings import Scenario
from vecsim.scenario.table import Table

Document = dict[str, Any]

# Tables of independent settings. Any other table, such as a distribution, is one value.
_NAMED_SECTIONS = {"tasks", "kinds", "nodes", "policy", "backhaul"}
_SECTIONS = {"cost", "radio", "background", "price", "battery", "steps"}


def parse_assignment(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is TOML or else plain text, so that `1 GHz` needs no inner quotes."""
    key, equals, value = (piece.strip() for piece in text.partition("="))
    if not key or not equals:
        raise InputError(f"--set {text}: write KEY=VALUE, such as --set 'nodes.vu.cpu=1 GHz'.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        if value.startswith(("[", "{")):
            fix = 'Put text in double quotes, as in { uniform = ["1 GHz", "2 GHz"] }.'
            raise InputError(f"--set {key}: the value is not a TOML list or table. {fix}") from None
        return key, value


def with_overrides(document: Document, overrides: Mapping[str, Any]) -> Document:
    changed = deepcopy(document)
    for key, value in overrides.items():
        _assign(changed, _path(key), value)
    _check_additions(document, changed)
    _check_kinds(document, changed)
    return changed


def _path(key: str) -> list[str]:
    if '"' not in key:
        return key.split(".")
    try:
        table, path = tomllib.loads(f"{key} = 0"), []
        while isinstance(table, dict):
            [(name, table)] = table.items()
            path.append(name)
    except ValueError:
        raise SettingError(key, 'is not a key. Write it as in the file, such as nodes."car 1".cpu.') from None
    return path


def _assign(document: Document, path: list[str], value: Any) -> None:
    is_section = path[-1] in _SECTIONS or (path[0] in _NAMED_SECTIONS and len(path) <= 2)
    if is_section and isinstance(value, Mapping) and value:
        for key, inner in value.items():
            _assign(document, [*path, key], inner)
    elif value is None:
        _parent(document, path).pop(path[-1], None)
    else:
        _parent(document, path)[path[-1]] = _plain(path[-1], value)


def _parent(document: Document, path: list[str]) -> Document:
    table = document
    for depth, key in enumerate(path[:-1]):
        if key not in table:
            table[key] = _inherited(document, table, key) if path[0] == "nodes" and depth == 2 else {}
        if not isinstance(table[key], dict):
            whole = ".".join(path[: depth + 1])
            raise SettingError(".".join(path), f"{whole} is one value, not a table. Set {whole} as a whole.")
        table = table[key]
    return table


def _inherited(document: Document, node: Document, key: str) -> Any:
    """A copy of the table that a node takes from its kind, so that one key of it can change alone."""
    try:
        return deepcopy(document["kinds"][node["kind"]][key])
    except (KeyError, TypeError):
        return {}


def _plain(key: str, value: Any) -> Any:
    """Python's and numpy's containers and scalars, as TOML would give them."""
    if isinstance(value, str | PathLike):
        # A choice is no path, and pydantic 2.9 does not know it again in a subclass of str.
        return str(value) if (key, value) in _choices() else Typed(fspath(value))
    if isinstance(value, Mapping):
        return {name: _plain(name, inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(key, inner) for inner in value]
    return value.tolist() if hasattr(value, "tolist") else value


@cache
def _choices() -> list[tuple[str, str]]:
    """Each key that takes one of a few words, with each of them."""

    def within(key: str, annotation: Any) -> Iterator[tuple[str, str]]:
        if get_origin(annotation) is Literal:
            yield from ((key, word) for word in get_args(annotation))
        elif isinstance(annotation, type) and issubclass(annotation, Table):
            for name, field in annotation.model_fields.items():
                yield from within(field.alias or name, field.annotation)
        else:
            for inner in get_args(annotation):
                yield from within(key, inner)

    return list(dict.fromkeys(within("", Scenario)))


def _check_additions(before: Document, after: Document) -> None:
    """A new node or task class without its defining key is a misspelt name."""
    for section, defining_key in (("nodes", "kind"), ("tasks", "from")):
        old, new = before.get(section), after.get(section)
        if isinstance(old, dict) and isinstance(new, dict):
            for name in new.keys() - old.keys():
                if not isinstance(new[name], dict) or defining_key not in new[name]:
                    raise SettingError(f"{section}.{name}", f"is not in the scenario. {suggest(name, old)}")


def _check_kinds(before: Document, after: Document) -> None:
    """A change to a kind that none of its nodes takes would leave the results as they were."""
    try:
        for kind, settings in after.get("kinds", {}).items():
            nodes = [node for node in after["nodes"].values() if node["kind"] == kind]
            for key, value in settings.items():
                changed = before.get("kinds", {}).get(kind, {}).get(key) != value
                if changed and nodes and all(key in node for node in nodes):
                    problem = (
                        f"has no effect, as every {kind} sets its own {key}. Set nodes.NAME.{key} instead."
                    )
                    raise SettingError(f"kinds.{kind}.{key}", problem)
    except (AttributeError, KeyError, TypeError):
        return  # a malformed document is explained when it is parsed
