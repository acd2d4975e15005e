"""Which swept keys vary, and where their values lie on an axis."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from vecsim_analysis.labels import point_label

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d][\w/]*|)\s*")


class Scale(NamedTuple):
    numbers: list[float]
    unit: str

    @property
    def logarithmic(self) -> bool:
        return 0 < 100 * min(self.numbers) <= max(self.numbers) and not self.unit.startswith("dB")

    def label(self, key: str) -> str:
        return f"{key} ({self.unit})" if self.unit else key


def quantities(values: list[Any]) -> Scale | None:
    """None unless all are numbers in one unit."""
    matches = [match for value in values if (match := _QUANTITY.fullmatch(str(value)))]
    if len(matches) < len(values) or len({match[2] for match in matches}) > 1:
        return None
    return Scale([float(match[1]) for match in matches], matches[0][2])


def varied_keys(summary: pd.DataFrame, axes: Sequence[Sequence[str]]) -> tuple[pd.DataFrame, list[str]]:
    """A column for each axis that varies, the longest first, and the summary with any that it lacked."""
    sizes = {tuple(axis): len(summary[list(axis)].drop_duplicates()) for axis in axes}
    varied = sorted((axis for axis in sizes if sizes[axis] > 1), key=lambda axis: -sizes[axis])
    # Of keys in step, one that differs at every step can stand for all.
    keys = [
        next((key for key in axis if summary[key].nunique() == sizes[axis]), ", ".join(axis))
        for axis in varied
    ]
    for key, axis in zip(keys, varied, strict=True):
        if key not in axis:
            summary = summary.assign(**{key: summary[list(axis)].astype(str).agg(", ".join, axis="columns")})
    return summary, keys


def by_setting(summary: pd.DataFrame, keys: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The rows at each setting of these keys, by its label. With no keys, that is all rows under ""."""
    groups: Any = summary.groupby(list(keys), sort=False) if keys else [((), summary)]
    return {point_label(dict(zip(keys, values, strict=True))): rows for values, rows in groups}
