import itertools

import numpy as np
import pytest
from scipy import stats

from minrisk.bounds import lower_bound, stream_upper_bound, upper_bound
from minrisk.errors import InputError

METHODS = ["gaffke", "hoeffding", "kl", "betting"]


@pytest.mark.parametrize(
    ("values", "counts", "gaffke", "hoeffding"),
    [
        ([0, 1], [190, 10], 0.083335, 0.136541),
        ([0, 1], [200, 0], 0.014867, 0.086541),
        ([0, 1, 5], [140, 50, 10], 0.665892, 0.932705),
        ([0, 1], [20, 0], 0.139108, 0.273666),
    ],
)
def test_worked_values(values, counts, gaffke, hoeffding):
    sample = np.repeat(values, counts), 0, values[-1]
    assert upper_bound(*sample) == pytest.approx(gaffke, abs=5e-7)
    assert upper_bound(*sample, method="hoeffding") == pytest.approx(hoeffding, abs=5e-7)


def test_kl_solves_its_equation():
    q = upper_bound([0] * 190 + [1] * 10, 0, 1, method="kl")
    assert 200 * stats.entropy([0.05, 0.95], [q, 1 - q]) == pytest.approx(np.log(20))


def worst_miss(values, counts, bounds, orders):
    """The greatest chance of a bound below the mean, over a grid of distributions on `values`."""
    grid = [p for p in itertools.product(range(41), repeat=len(values)) if sum(p) == 40]
    return max(
        (orders * np.prod(p**counts, axis=1))[bounds < p @ values - 1e-12].sum()
        for p in np.array(grid) / 40
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("values", "n"), [([0, 1], 60), ([0, 0.2, 1], 14), ([0.1, 0.5, 0.9], 10)])
def test_exact_coverage_on_sorted_files(method, values, n):
    samples = np.array(list(itertools.combinations_with_replacement(values, n)))
    counts = (samples[:, :, None] == values).sum(axis=1)
    k = len(values)
    orders = stats.multinomial.pmf(counts, n, np.full(k, 1 / k)) * float(k) ** n
    for files in samples, samples[:, ::-1]:
        bounds = np.array([upper_bound(file, 0, 1, 0.9, method) for file in files])
        assert worst_miss(values, counts, bounds, orders) <= 0.1 + 1e-9


@pytest.mark.slow
@pytest.mark.parametrize(("values", "n"), [([0, 1], 9), ([0, 0.3, 1], 5)])
def test_exact_coverage_of_betting_in_every_order_and_at_every_time(values, n):
    samples = list(itertools.product(values, repeat=n))
    counts = (np.array(samples)[:, :, None] == values).sum(axis=1)
    starts = {sample[: t + 1] for sample in samples for t in range(n)}
    running = {start: stream_upper_bound(start, 0, 1, 0.7) for start in starts}
    least = [min(running[sample[: t + 1]] for t in range(n)) for sample in samples]
    shuffled = [upper_bound(sample, 0, 1, 0.7, "betting") for sample in samples]
    for bounds in least, shuffled:
        assert 0.05 < worst_miss(values, counts, np.array(bounds), 1) <= 0.3


def test_betting_is_not_fooled_by_a_sorted_file():
    losses = np.repeat([0, 1], [900, 100])
    assert upper_bound(losses, 0, 1) < upper_bound(losses, 0, 1, method="betting") < 0.135


def test_tightness():
    losses = np.random.default_rng(0).beta(1, 12, 2000)
    margin = {m: upper_bound(losses, 0, 1, method=m) - losses.mean() for m in METHODS}
    assert 0 < margin["gaffke"] < margin["betting"] < margin["kl"] < margin["hoeffding"]
    assert margin["gaffke"] < margin["hoeffding"] / 8
    assert stream_upper_bound(losses, 0, 1) - losses.mean() < margin["hoeffding"] / 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1e200, 0), (1, 1.7e9), (3, -9)])
def test_units_and_offsets(method, scale, shift):
    losses = np.random.default_rng(1).random(80)
    for bound in upper_bound, lower_bound:
        moved = bound(losses * scale + shift, shift, scale + shift, method=method)
        expected = bound(losses, 0, 1, method=method)
        assert (moved - shift) / scale == pytest.approx(expected, abs=1e-6 if shift else 1e-12)


@pytest.mark.parametrize("method", METHODS[:3])
def test_order(method):
    losses = np.random.default_rng(2).random(80)
    expected = upper_bound(np.sort(losses), 0, 1, method=method)
    assert upper_bound(losses, 0, 1, method=method) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("method", METHODS)
def test_edges(method):
    assert upper_bound([4, 4], -1, 4, method=method) == 4
    assert lower_bound([-1, -1], -1, 4, method=method) == -1
    assert upper_bound([2], 2, 2, method=method) == lower_bound([2], 2, 2, method=method) == 2
    assert 0.95 <= upper_bound([0], 0, 1, method=method) <= 1
    assert -3 < upper_bound([-3] * 500, -5, -1, 1 - 1e-12, method) < -2


def test_lower_bound_is_clopper_pearsons():
    assert lower_bound([0] * 190 + [1] * 10, 0, 1) == pytest.approx(stats.beta.ppf(0.05, 10, 191))


@pytest.mark.parametrize("bound", [upper_bound, lower_bound, stream_upper_bound])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], 0, 1), "no losses"),
        (([0, np.nan], 0, 1), "NaN"),
        (([0, 2], 0, 1), "2.0 is outside"),
        (([-np.inf], 0, 1), "outside"),
        ((["a"], 0, 1), "numbers"),
        (([[0, 1]], 0, 1), "shape"),
        (([0], 0, np.inf), "finite range"),
        (([0], 0, None), "numbers"),
        (([0], 1, 0), "above"),
        *((([0], 0, 1, level), "confidence") for level in (0.05, 1, 95, np.nan, "high")),
    ],
)
def test_bad_input(bound, arguments, cause):
    with pytest.raises(InputError, match=cause):
        bound(*arguments)


def test_unknown_method():
    with pytest.raises(InputError, match="nearest: 'gaffke'"):
        upper_bound([0], 0, 1, method="gafke")
