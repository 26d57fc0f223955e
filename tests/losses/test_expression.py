import numpy as np
import pytest

from minrisk.errors import InputError
from minrisk.losses.expression import evaluate, parse, span

COLUMNS = {"a": np.array([2.0]), "loan size": np.array([100.0]), "größe": np.array([3.0])}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.6*a + 20", 21.2),
        ("1 - 2 - 3", -4),
        ("8/2/2", 2),
        ("-(a + 1) * -2", 6),
        ("1e3", 1000),
        ("60% * [loan size]", 60),
        ("min(`loan size`, 50, 70) + MAX(a; größe)", 53),
        ("\N{MINUS SIGN}$5 \N{MULTIPLICATION SIGN} a", -10),
    ],
)
def test_arithmetic(text, value):
    assert evaluate(parse(text), COLUMNS) == pytest.approx(value)


@pytest.mark.parametrize(
    "text",
    ["__import__('os').getcwd()", "9**9**9", "a[0]", "1,000", "2 a", "(1", "1 +", "inf", "(" * 999],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="can't read the cost"):
        parse(text)


def test_a_limit_in_the_cell_bounds_it():
    assert span(parse("0.5 * min(max(a, 0), 100) + 1"), {}) == (1, 51)
    assert span(parse("0 * a"), {}) == (0, 0)
    assert span(parse("max(a, 0) * max(b, 0)"), {}) == (0, np.inf)


@pytest.mark.slow
def test_any_text_is_refused_or_stays_within_its_span():
    rng = np.random.default_rng(0)
    words = ["a", "b", "2", "0", "+", "-", "*", "/", "(", ")", "min(", "max(", ",", "%"]
    columns = {"a": rng.uniform(-1, 3, 50), "b": rng.uniform(1, 2, 50)}
    read = 0
    for _ in range(20000):
        try:
            node = parse(" ".join(rng.choice(words, rng.integers(1, 7))))
        except InputError:
            continue
        read += 1
        value = np.atleast_1d(evaluate(node, columns))
        for ranges in ({}, {"a": (-1, 3), "b": (1, 2)}):
            low, high = span(node, ranges)
            assert np.all(((low <= value) & (value <= high))[np.isfinite(value)])
    assert read > 500
