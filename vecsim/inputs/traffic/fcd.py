"""SUMO's floating-car data as XML."""

import re
from pathlib import Path

import numpy as np

from vecsim.errors import InputError
from vecsim.inputs.markup import parse_xml
from vecsim.inputs.traffic.recording import Recording

_TRUE = ("true", "1", "yes", "on", "x", "t")  # as SUMO reads an option


def sumo_seconds(text: str) -> float:
    """From seconds, or from [days:]hours:minutes:seconds."""
    parts = text.split(":")[::-1]
    if len(parts) not in (1, 3, 4) or not all(abs(float(part)) < 1e11 for part in parts):
        raise ValueError(text)
    return sum(float(part) * seconds for part, seconds in zip(parts, (1, 60, 3600, 86400), strict=False))


def read_fcd(path: Path, recording: Recording) -> None:
    recording.stepped = True
    reader = _Reader(path, recording)
    for _ in parse_xml(path, reader.on_tag, reader.on_comment):
        reader.flush()
        if reader.time is not None and recording.past_window:
            return


class _Reader:
    def __init__(self, path: Path, recording: Recording) -> None:
        self.path, self.recording = path, recording
        self.root = ""
        self.time: float | None = None
        self.steps: list[float] = []
        self.names: list[str] = []
        self.numbers: list[float | None] = []

    def on_tag(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "vehicle" and self.time is not None:
            self.names.append(attributes["id"])
            self.numbers += self.time, float(attributes["x"]), float(attributes["y"])
        elif not self.root:
            self.root = tag
            if tag != "fcd-export":
                raise InputError(
                    f"{self.path}: this XML holds <{tag}>, not the <fcd-export> of `sumo --fcd-output`."
                )
        elif tag == "timestep":
            try:
                self.time = sumo_seconds(attributes["time"])
            except ValueError:
                raise ValueError(f"{attributes['time']!r} is not a time") from None
            self.steps.append(self.time)
        elif tag == "vehicle":
            raise ValueError("a vehicle comes before the first <timestep>")
        elif self.time is None:
            self._on_option(tag, attributes.get("value", ""))

    def on_comment(self, text: str) -> None:
        if not self.root:
            for tag, value in re.findall(r'<([\w.-]+)(?: value="([^"]*)")?', text):
                self._on_option(tag, value)

    def _on_option(self, tag: str, value: str) -> None:
        """Only SUMO's echo of its options tells what x and y are. It is a comment, or else <metadata>."""
        is_set = value.lower() in _TRUE
        if tag.lower().endswith("configuration"):
            self.recording.unit = "metres"
        elif tag == "fcd-output.geo" and is_set:
            self.recording.unit = "degrees"
        elif tag == "fcd-output.utm" and is_set:
            self.recording.utm = True

    def flush(self) -> None:
        if self.steps:
            self.recording.add_steps(np.array(self.steps))
        if self.names:
            self.recording.add_samples(
                self.recording.number(self.names), *np.array(self.numbers).reshape(-1, 3).T
            )
        self.steps, self.names, self.numbers = [], [], []
