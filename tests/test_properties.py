"""Invariants over random scenarios that mix every feature with every policy."""

import re
from decimal import Decimal

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from random_worlds import random_scenario, run_random

SEEDS = st.integers(0, 10**6)
SMALLER_UNITS = {"s": "ms", "GHz": "MHz", "MHz": "kHz", "Mbit": "kbit", "W": "mW", "J": "mJ", "nJ": "pJ"}


def quick(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def in_smaller_units(value):
    if isinstance(value, dict):
        return {key: in_smaller_units(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(in_smaller_units, value))
    if isinstance(value, str) and (match := re.fullmatch(rf"([\d.]+) ({'|'.join(SMALLER_UNITS)})", value)):
        return f"{Decimal(match[1]) * 1000} {SMALLER_UNITS[match[2]]}"
    return value


@quick(20)
@given(SEEDS)
def test_no_invariant_breaks(seed):
    results = run_random(seed)  # which checks them
    assert results.tasks.groupby("policy").size().nunique() <= 1


@quick(4)
@given(SEEDS)
def test_the_same_seed_in_other_units_gives_the_same_result(seed):
    converted = in_smaller_units(random_scenario(seed))
    assert converted["duration"] == "10000 ms"
    one, other = run_random(seed, policies=1), run_random(seed, converted, policies=1)
    pd.testing.assert_frame_equal(one.tasks, other.tasks, check_exact=True)
