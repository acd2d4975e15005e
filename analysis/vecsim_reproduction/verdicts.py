"""Estimates over runs, the rules that judge them, and the table of claims."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf, isfinite, isnan, nan
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import pandas as pd

from vecsim_analysis.statistics import mean_and_interval

HOLDS, ONLY_AS_PRINTED, FAILS = "holds", "holds only as printed", "does not hold"
TOLERANCE = 0.15  # of a figure that the paper gives as approximate

Sample: TypeAlias = "pd.Series[float]"  # one value for each run
Reading = TypeVar("Reading")


class Estimate(NamedTuple):
    mean: float
    ci95: float
    note: str = ""


def mean_of(sample: Sample, note: str = "") -> Estimate:
    mean, half = mean_and_interval(sample)
    return Estimate(float(mean), float(half), note)


def ratio(top: Sample, bottom: Sample, note: str = "") -> Estimate:
    """The ratio of the two means, with the delta method's interval over paired runs."""
    scale = bottom.mean() or nan
    value = top.mean() / scale
    return mean_of(value + (top - value * bottom) / scale, note)


def reduction(sample: Sample, base: Sample, note: str = "") -> Estimate:
    return ratio(base - sample, base, note)


def excess(sample: Sample, base: Sample, note: str = "") -> Estimate:
    return ratio(sample - base, base, note)


def worst(estimates: Iterable[Estimate]) -> Estimate:
    """The least, or one that could not be made, which must not be passed over."""
    return min(estimates, key=lambda each: (not isnan(each.mean), each))


@dataclass(frozen=True)
class Rule:
    """Bounds on the mean, and bounds that the whole 95% interval must lie strictly within."""

    unit: str
    mean: tuple[float, float] = (-inf, inf)
    interval: tuple[float, float] = (-inf, inf)

    def fault(self, estimate: Estimate) -> str | None:
        """Why the estimate does not meet the rule, if it does not."""
        mean, half, _ = estimate
        if isnan(mean + half):
            return "cannot be estimated"
        if self.mean[0] <= mean <= self.mean[1] and self.interval[0] < mean < self.interval[1]:
            certain = self.interval[0] < mean - half and mean + half < self.interval[1]
            return None if certain else "is too uncertain to show it"
        low, high = max(self.mean[0], self.interval[0]), min(self.mean[1], self.interval[1])
        side = "low" if mean <= low else "high"
        return f"is too {side}" + (", within noise" if mean + half > low and mean - half < high else "")

    def __str__(self) -> str:
        limits = {"mean": self._limits(self.mean, "≥≤"), "interval": self._limits(self.interval, "><")}
        return ", ".join(f"{name} {text}" for name, text in limits.items() if text)

    def _limits(self, ends: tuple[float, float], signs: str) -> str:
        finite = [(sign, end) for sign, end in zip(signs, ends, strict=True) if isfinite(end)]
        return " and ".join(f"{sign} {end * self._scale:g}{self.unit}" for sign, end in finite)

    def show(self, estimate: Estimate) -> str:
        mean, half, note = estimate
        if isnan(mean + half):
            return "-"
        digits = 2 if self.unit == "×" else 1
        text = f"{mean * self._scale:z,.{digits}f} ± {half * self._scale:,.{digits}f}{self.unit}"
        return f"{text} ({note})" if note else text

    @property
    def _scale(self) -> int:
        return 100 if self.unit == "%" else 1


def about(value: float, unit: str = "%") -> Rule:
    return Rule(unit, mean=(value * (1 - TOLERANCE), value * (1 + TOLERANCE)))


def gain_of(value: float) -> Rule:
    """A significant gain of about this size, or more."""
    return Rule("%", mean=(value * (1 - TOLERANCE), inf), interval=(0, inf))


def above(limit: float, unit: str = "%") -> Rule:
    return Rule(unit, interval=(limit, inf))


def below(limit: float, unit: str = "%") -> Rule:
    return Rule(unit, interval=(-inf, limit))


def within(limit: float) -> Rule:
    return Rule("%", interval=(-limit, limit))


class Readings(NamedTuple, Generic[Reading]):
    """A paper's results three ways. A claim is measured on each alike."""

    ours: Reading
    printed: Reading  # with the paper's faulty equation
    tuned: Reading  # with each learner at its own best ε


@dataclass(frozen=True)
class Claim(Generic[Reading]):
    figure: str
    text: str
    paper: str
    rule: Rule
    measure: Callable[[Reading], Estimate]
    printed: bool = True  # whether these readings cover it
    tuned: bool = True


def judge(rule: Rule, ours: Estimate, printed: Estimate | None, tuned: Estimate | None) -> tuple[str, str]:
    """The verdict and its reason. The best ε is remarked on, but the verdict is at the stated one."""
    fault = rule.fault(ours)
    reasons = [f"Ours {fault or 'meets the rule'}."]
    for name, other in (("As printed", printed), ("At the best ε", tuned)):
        if other and bool(rule.fault(other)) != bool(fault):
            reasons.append(f"{name} it {rule.fault(other) or 'meets the rule'}.")
    only_printed = printed and not rule.fault(printed)
    return HOLDS if not fault else ONLY_AS_PRINTED if only_printed else FAILS, " ".join(reasons)


def claims_tables(
    claims: Iterable[Claim[Reading]], readings: Readings[Reading], with_tuned: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One table with every digit, and one to read."""
    exact: list[dict[str, Any]] = []
    readable = []
    for claim in claims:
        ours = claim.measure(readings.ours)
        printed = claim.measure(readings.printed) if claim.printed else None
        tuned = claim.measure(readings.tuned) if claim.tuned and with_tuned else None
        verdict, reason = judge(claim.rule, ours, printed, tuned)
        start = {"figure": claim.figure, "claim": claim.text, "paper": claim.paper, "rule": str(claim.rule)}
        end = {"verdict": verdict, "reason": reason}
        numbers: dict[str, Any] = {}
        for name, each in zip(Readings._fields, (ours, printed, tuned), strict=True):
            numbers |= zip((name, f"{name}_ci95", f"{name}_note"), each or (nan, nan, ""), strict=True)
        shown = {"ours": ours, "as printed": printed, "at best ε": tuned}
        exact.append(start | numbers | end)
        readable.append(start | {k: claim.rule.show(each) if each else "" for k, each in shown.items()} | end)
    return pd.DataFrame(exact), pd.DataFrame(readable)
