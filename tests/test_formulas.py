"""The public formulas, which must behave alike in both builds."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

from vecsim import formulas

PUBLIC = [name for name, each in vars(formulas.scalar).items() if hasattr(formulas, name) and callable(each)]
PUBLIC.remove("Any")


def test_a_formula_takes_arrays_and_columns():
    assert formulas.shannon_rate(2e6, np.array([1, 3, 15])) == pytest.approx([2e6, 4e6, 8e6])
    assert formulas.power_law_gain(pd.Series([0.5, 10]), 0.1, exponent=2) == pytest.approx([0.1, 0.001])
    assert formulas.compute_time(np.array([[2], [6]]), np.array([1, 2])).tolist() == [[2, 1], [6, 3]]
    assert formulas.weighted_cost(1, 2, 0)(None, np.array([1, 2]), 3, 9).tolist() == [7, 8]


def test_a_formula_of_numbers_gives_a_number():
    for bits in 6, 6.0, np.int64(6), np.float32(6):
        assert type(time_s := formulas.transfer_time(bits, 4)) is float
        assert time_s == 1.5


@pytest.mark.parametrize("name", PUBLIC)
def test_a_formula_has_its_help_and_can_be_sent_to_a_worker(name):
    formula = getattr(formulas, name)
    assert formula.__doc__.endswith(".")
    assert formula(*[np.full(2, 0.5) for _ in inspect.signature(formula).parameters]).shape == (2,)
    assert pickle.loads(pickle.dumps(formula)) is formula
