"""The DQN+Lagrange paper's claims, and how each is measured."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from vecsim_reproduction.experiments import ALL_LOCAL
from vecsim_reproduction.priced.readings import Point, Priced
from vecsim_reproduction.verdicts import (
    Claim,
    Estimate,
    Rule,
    about,
    above,
    excess,
    gain_of,
    mean_of,
    ratio,
    reduction,
    within,
    worst,
)

_SETTLED, _FLAT = above(0.9), within(0.05)
_CROWDS = [Point(users, 5) for users in (3, 5, 7)]

Measure = Callable[[Priced], Estimate]


def _level(study: Priced) -> Estimate:
    return mean_of(study.latency(Point()), study.note(Point()))


def _under_local(point: Point, study: Priced) -> Estimate:
    return reduction(study.latency(point), study.latency(point, ALL_LOCAL), study.note(point))


def _under_cap(point: Point, study: Priced) -> Estimate:
    return reduction(study.latency(point), study.latency(point, study.all_cap), study.note(point))


def _settled(points: list[Point], episode: int, study: Priced) -> Estimate:
    """The share of its best gain over all-local that the learner keeps from this episode on, where least."""

    def kept(point: Point) -> Estimate:
        gains = study.curve(point).rsub(study.latency(point, ALL_LOCAL), axis="index")
        later = gains.iloc[:, episode:]
        return ratio(later.mean(axis="columns"), gains.max(axis="columns"), f"M = {point.users}")

    return worst(map(kept, points))


def _least_rise(study: Priced) -> Estimate:
    rises = (excess(study.latency(more), study.latency(fewer)) for fewer, more in pairwise(_CROWDS))
    return worst(rises)._replace(note=study.note(*_CROWDS))


def _drop(start: Point, **change: int) -> Measure:
    end = start._replace(**change)
    return lambda study: reduction(study.latency(end), study.latency(start), study.note(start, end))


def _interaction(study: Priced) -> Estimate:
    """It is also what a larger budget saves more on the large server than on the small one."""
    poor, rich = (
        study.latency(Point(capacity_mhz=100, budget=budget)) - study.latency(Point(budget=budget))
        for budget in (30, 190)
    )
    return mean_of(rich - poor, study.note(Point(budget=190)))


def _untuned(figure: str, text: str, paper: str, rule: Rule, measure: Measure) -> Claim[Priced]:
    """The grid of ε is run only at the point of Figure 3."""
    return Claim(figure, text, paper, rule, measure, tuned=False)


CLAIMS: list[Claim[Priced]] = [
    Claim("3", "System latency", "about 10 s", about(10, " s"), _level),
    Claim(
        "3",
        "Gain kept from episode 20 on",
        "converged",
        _SETTLED,
        partial(_settled, [Point()], 20),
        printed=False,
    ),
    Claim("3", "Latency under all-local's", "56%", gain_of(0.56), partial(_under_local, Point())),
    Claim("3", "Latency under ALL-CAP's", "10%", gain_of(0.1), partial(_under_cap, Point())),
    Claim(
        "4",
        "Gain kept from episode 30 on, at the worst M",
        "converged",
        _SETTLED,
        partial(_settled, _CROWDS, 30),
        printed=False,
        tuned=False,
    ),
    _untuned("4", "Least rise in latency from M = 3 to 5 to 7", "rises", above(0), _least_rise),
    *(
        _untuned(
            "5",
            f"Latency under {name}'s at 5 MHz, M = {users}",
            f"{share:.0%}",
            gain_of(share),
            partial(measure, Point(users, 5, budget=130)),
        )
        for name, share, measure in (("all-local", 0.7, _under_local), ("ALL-CAP", 0.4, _under_cap))
        for users in (3, 7)
    ),
    *(
        _untuned(
            "6",
            f"Drop from F = 100 to 500 MHz, at {bandwidth} MHz",
            f"{share:.0%}",
            about(share),
            _drop(Point(3, bandwidth, 100), capacity_mhz=500),
        )
        for bandwidth, share in ((5, 0.58), (1, 0.2))
    ),
    _untuned(
        "7", "Drop from a budget of 70 to 110", "falls", above(0), _drop(Point(3, 5, 500, 70), budget=110)
    ),
    _untuned(
        "7", "Drop from a budget of 110 to 150", "flat", _FLAT, _drop(Point(3, 5, 500, 110), budget=150)
    ),
    _untuned(
        "8",
        "What F = 500 MHz saves over 100 MHz, at a budget of 190 minus at 30",
        "each caps the other",
        above(0, " s"),
        _interaction,
    ),
    _untuned(
        "8",
        "Drop from F = 100 to 500 MHz, at a budget of 30",
        "marginal",
        _FLAT,
        _drop(Point(3, 1, 100, 30), capacity_mhz=500),
    ),
    _untuned(
        "8",
        "Drop from a budget of 30 to 190, at F = 100 MHz",
        "marginal",
        _FLAT,
        _drop(Point(3, 1, 100, 30), budget=190),
    ),
]
