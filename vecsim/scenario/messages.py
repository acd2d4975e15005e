"""Turning pydantic's errors into messages that give the key and the likely fix."""

import re

from pydantic_core import ErrorDetails

from vecsim.errors import SettingError, suggest

# After each of these keys, pydantic's path has the name of the form that the value took.
_TAGGED = {"mobility", "path_loss", "fading", "roads", "position", "along", "scheduler"}
_EXAMPLES = {
    "duration": 'duration = "100 s"',
    "tasks": "a [tasks.NAME] table",
    "nodes": "a [nodes.NAME] table",
    "from": 'from = "NODE"',
    "use": 'use = "mine.py"',
    "function": 'function = { use = "mine.py" }',
    "replay": 'replay = { file = "tasks.csv" }',
    "after": 'after = { filter = "1 Mbit" }',
    "kind": 'kind = "vehicle"',
    "present": 'present = [["0 s", "500 s"], ["900 s", "inf"]]',
    "position": 'position = ["100 m", "0 m"]',
    "velocity": 'velocity = ["50 km/h", "0 km/h"]',
    "between": 'between = ["10 m", "300 m"]',
    "points": 'points = [["0 s", "0 m", "0 m"], ["10 s", "100 m", "0 m"]]',
    "policies": 'policies = ["ucb", "random"]',
    "reveal": 'reveal = ["rate"]',
    "mobility": 'mobility = { model = "still" }',
    "path_loss": 'path_loss = { model = "power-law", gain = "-17.8 dB", exponent = 2 }',
    "fading": 'fading = { model = "rician", k_factor = "6 dB" }',
    "price": "price = { per_mbit = 0.8, per_ghz = 30 }",
    "outages": 'outages = { during = [["10 s", "20 s"]] }',
    "cpu_changes": 'cpu_changes = [["100 s", 0.5]]',
    "roads": '[roads] with model = "grid", "highway", "ring" or "file"',
    "background": "background = { utilization = 0.3, cycles = 6e8 }",
}
_EXPECTED = {
    "int_type": "a whole number",
    "bool_type": "true or false",
    "string_type": "text in quotes",
    "tuple_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
    "model_attributes_type": "a table",
}


def explain(error: ErrorDetails) -> SettingError:
    path, keys = [], iter(error["loc"])
    for key in keys:
        if isinstance(key, str) and key != "[key]":
            path.append(key)
            if key in _TAGGED and not (len(path) == 2 and path[0] in ("nodes", "tasks", "backhaul")):
                next(keys, None)
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, SettingError):
        return SettingError(".".join([*path, str(cause.key)]), cause.problem)
    return SettingError(".".join(path), str(cause) if cause else _problem(error, path[-1] if path else ""))


def _problem(error: ErrorDetails, key: str) -> str:
    sort, given, context = error["type"], error["input"], error.get("ctx", {})
    example = f" For example: {_EXAMPLES[key]}" if key in _EXAMPLES else ""
    if sort in ("literal_error", "union_tag_invalid"):
        word = str(context.get("tag", given))
        choices = re.findall(r"'([^']*)'", context.get("expected") or context["expected_tags"])
        return f"'{word}' is not known. {suggest(word, choices)}"
    if sort == "union_tag_not_found":
        return f"the table needs a model.{example}"
    if sort == "missing" and isinstance(error["loc"][-1], str):
        return f"missing.{example or ' Add it.'}"
    if sort in ("missing", "too_short", "too_long"):
        return f"has too {'many' if sort == 'too_long' else 'few'} entries.{example}"
    if sort == "greater_than_equal":
        return f"must be at least {context['ge']}, not {given!r}."
    if sort in _EXPECTED:
        return f"expected {_EXPECTED[sort]}, not {given!r:.60}.{example}"
    return f"{error['msg']}.{example}"
