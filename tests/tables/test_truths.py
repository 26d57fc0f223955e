"""True and false have one vocabulary, which reads no slip as a value."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from minrisk import CostMatrix, InputError, read_table

PAIRS = [("TRUE", "false"), ("Yes", "no"), ("t", "f"), ("Y", "N"), ("WAHR", "FALSCH"), ("true", 0)]


@pytest.mark.parametrize(("true", "false"), PAIRS)
def test_a_column_of_truths_is_ones_and_zeros(true, false):
    assert_array_equal(read_table({"x": [true, false, "n/a"]}).numbers("x"), [1, 0, np.nan])


@pytest.mark.parametrize(
    "cells",
    [["5", "12", "n"], ["0", "1", "t"], ["0", "7", "no"], ["2", "3", "true"], ["yes", "no", "eh"]],
)
def test_a_stray_word_is_no_number(cells):
    with pytest.raises(InputError, match=f"row 3: '{cells[2]}' is not a number"):
        read_table({"x": cells}).take([2]).numbers("x")


@pytest.mark.parametrize(("true", "false"), PAIRS)
def test_costs_match_any_spelling(true, false):
    assert CostMatrix({"go": {0: 2, 1: 5}})("go", [true, false]).tolist() == [5, 2]
    assert CostMatrix({"go": {true: 5, false: 2}})("go", [True, False]).tolist() == [5, 2]


@pytest.mark.parametrize(
    ("outcomes", "seen"), [([0, 1, 2], [1, "n"]), (["F", "M"], [0]), (["no", "low"], [0])]
)
def test_costs_match_no_lookalike(outcomes, seen):
    with pytest.raises(InputError, match="lack the outcome"):
        CostMatrix({"go": dict.fromkeys(outcomes, 1)})("go", seen)
