"""The QEVA-UCB paper's claims, and how each is measured."""

from collections.abc import Callable
from functools import partial

from vecsim_reproduction.experiments import BASELINES
from vecsim_reproduction.three_tier.readings import PERIODS, ThreeTier
from vecsim_reproduction.verdicts import (
    Claim,
    Estimate,
    Sample,
    above,
    below,
    excess,
    gain_of,
    mean_of,
    ratio,
    reduction,
    worst,
)

_LARGEST = "input-size 1 Mbit"
_LOW_V, _PAPERS_V, _HIGH_V = 0.01, 1, 10

Compare = Callable[[Sample, Sample], Estimate]


def _against(compare: Compare, setting: str, metric: str, baseline: str) -> Callable[[ThreeTier], Estimate]:
    return lambda study: compare(study.total(setting, metric), study.total(setting, metric, baseline))


def _baselines_excess(own: Sample, baseline: Sample) -> Estimate:
    return excess(baseline, own)


def _least_regret(setting: str, study: ThreeTier) -> Estimate:
    own = study.total(setting, "regret")
    return worst(reduction(own, study.total(setting, "regret", rival), rival) for rival in BASELINES)


def _worst_period(study: ThreeTier) -> Estimate:
    numbers = range(1, PERIODS + 1)
    return worst(mean_of(study.period("volatility", "optimal_share", n), f"period {n}") for n in numbers)


def _second_period(study: ThreeTier) -> Estimate:
    return reduction(study.period("overall", "cost", 2), study.period("overall", "cost", 2, "mv-ucb"))


def _with_pressure(compare: Compare, metric: str) -> Callable[[ThreeTier], Estimate]:
    return lambda study: compare(study.at_pressure(_HIGH_V, metric), study.at_pressure(_LOW_V, metric))


def _regret_growth(study: ThreeTier) -> Estimate:
    """Each doubling of time adds the same to a logarithm, and twice as much to a line."""
    quarter, half, whole = (study.regret_by("data-size", number) for number in (1, 2, 4))
    return ratio(whole - half, half - quarter)


def _least(figure: str, setting: str, where: str = "") -> Claim[ThreeTier]:
    text = f"Regret under the best other learner's{where}"
    return Claim(figure, text, "least", above(0), partial(_least_regret, setting))


CLAIMS: list[Claim[ThreeTier]] = [
    _least("2b", "volatility"),
    Claim("2c", "Optimal choices in the worst period", "over 95%", above(0.95), _worst_period),
    _least("3b", "volatility-energy"),
    _least("3b", "volatility-mixed", ", at ω = 20"),
    _least("4b", "data-size"),
    Claim(
        "4c",
        "Optimal choices over UCB's",
        "nearly 100%",
        gain_of(1),
        _against(excess, "data-size", "optimal_share", "ucb"),
    ),
    _least("5b", "data-size-energy"),
    Claim(
        "5b",
        "Regret under ALTO's",
        "30%",
        gain_of(0.3),
        _against(reduction, "data-size-energy", "regret", "alto"),
    ),
    Claim(
        "5c",
        "Optimal choices over UCB's",
        "50%",
        gain_of(0.5),
        _against(excess, "data-size-energy", "optimal_share", "ucb"),
    ),
    Claim(
        "6", "Cost under ALTO's at 1 Mbit", "20%", gain_of(0.2), _against(reduction, _LARGEST, "cost", "alto")
    ),
    *(
        Claim(
            "6",
            f"{baseline.upper()}'s excess cost at 1 Mbit",
            f"{share:.0%}",
            gain_of(share),
            _against(_baselines_excess, _LARGEST, "cost", baseline),
        )
        for baseline, share in (("r-ucb", 1.25), ("ucb", 3))
    ),
    Claim("7", "Cost under MV-UCB's in period 2", "20%", gain_of(0.2), _second_period),
    *(
        Claim("8", f"{text} from V = {_LOW_V} to {_HIGH_V}", paper, above(0), measure, tuned=False)
        for text, paper, measure in (
            ("Fall in energy", "falls", _with_pressure(reduction, "energy_j")),
            ("Rise in latency", "rises", _with_pressure(excess, "latency_s")),
        )
    ),
    Claim(
        "Theorem 1",
        "Highest mean power of a place, as a share of its budget",
        "at most 100% in the limit",
        below(1.05),
        lambda study: mean_of(study.at_pressure(_PAPERS_V, "budget_use")),
        tuned=False,
    ),
    Claim(
        "Theorem 2",
        "Regret of the second half over that of the second quarter",
        "1× (a line gives 2×)",
        below(1.5, "×"),
        _regret_growth,
    ),
]
