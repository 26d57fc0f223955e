import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from minrisk.bounds import LossHistogram, lower_bound, upper_bound
from minrisk.errors import InputError

LEVELS = [0.5, 0.95, 1 - 1e-6, 1 - 1e-12]


def exact_tail(values, counts, m):
    """P(weighted mean > m) with a row added at 1, as a sum of residues in 400 digits."""
    with mp.workdps(400):
        poles = {mp.mpf(1): 1}
        for value, count in zip(values, counts, strict=True):
            poles[mp.mpf(value)] = poles.get(mp.mpf(value), 0) + int(count)
        total, n = 0, sum(poles.values()) - 1
        for v, order in poles.items():
            if v <= m:
                continue
            # Taylor series at v of (z - m)^n / prod (z - w)^c, from that of its logarithm.
            factors = [(v - m, n)] + [(v - w, -c) for w, c in poles.items() if w != v]
            logs = [-sum(p * (-1 / x) ** j for x, p in factors) for j in range(order)]
            series = [mp.fprod(x**p for x, p in factors)]
            for j in range(1, order):
                series.append(sum(logs[i] * series[j - i] for i in range(1, j + 1)) / j)
            total += series[-1]
        return total


rng = np.random.default_rng(0)
SAMPLES = {
    "one row": ([0.3], [1]),
    "two rows": ([0.1, 0.7], [1, 1]),
    "uniform": (rng.random(40), [1] * 40),
    "tiny": (1e-6 * rng.random(30) ** 2, [1] * 30),
    "narrow band": (0.5 + 1e-5 * rng.normal(size=30), [1] * 30),
    "near the top": (1 - 10 ** rng.uniform(-6, 0, 12), [1] * 12),
    "outlier": ([1e-10, 1e-9, 0.9], [10**8, 10**6, 1]),
    "outliers on both sides": ([0, 0.5, 0.99], [1, 60, 1]),
    "low outlier": ([0, 0.999], [1, 80]),
    "some at the top": ([0, 0.2, 1], [10**7, 30, 5]),
}


@pytest.mark.slow
@pytest.mark.parametrize("confidence", LEVELS)
@pytest.mark.parametrize("name", SAMPLES)
def test_is_the_exact_quantile(name, confidence):
    values, counts = SAMPLES[name]
    bound = LossHistogram.of(values, 0, 1, counts).upper_bound(confidence)
    assert exact_tail(values, counts, bound + 1e-15) <= 1 - confidence
    assert exact_tail(values, counts, bound - 2e-9) > 1 - confidence


@pytest.mark.parametrize("confidence", LEVELS)
@pytest.mark.parametrize(("errors", "n"), [(0, 2), (3, 10), (10, 10**8), (3 * 10**7, 10**8)])
def test_two_values_give_clopper_pearson(errors, n, confidence):
    expected = stats.beta.isf(1 - confidence, errors + 1, n - errors)
    two = LossHistogram.of([0, 1], 0, 1, [n - errors, errors])
    # A third value next to 0 changes nothing, but goes through the general inversion.
    three = LossHistogram.of([0, 1e-15, 1], 0, 1, [1, n - errors - 1, errors])
    assert two.upper_bound(confidence) == pytest.approx(expected, rel=1e-7)
    assert three.upper_bound(confidence) == pytest.approx(expected, rel=1e-7)


def test_agrees_with_sampling():
    rng = np.random.default_rng(1)
    losses = rng.beta(0.5, 4, 300)
    means = rng.dirichlet(np.ones(301), 40_000) @ np.append(losses, 1)
    assert np.mean(means > upper_bound(losses, 0, 1)) == pytest.approx(0.05, abs=0.004)


@pytest.mark.slow
def test_awkward_histograms_lie_between_the_mean_and_hoeffding():
    rng = np.random.default_rng(2)
    for _ in range(400):
        k = rng.integers(2, 9)
        values = np.abs(rng.choice([0, 0.5, 1], k) - 10 ** rng.uniform(-12, 0, k))
        counts = np.floor(10 ** (rng.uniform(0, 8, k) * rng.integers(2, size=k)))
        confidence = rng.choice(LEVELS[1:])
        margin = LossHistogram.of(values, 0, 1, counts).upper_bound(confidence)
        margin -= np.average(values, weights=counts)
        assert 0 < margin < np.sqrt(-np.log1p(-confidence) / (2 * counts.sum()))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.random(n),
        lambda rng, n: 1e-7 * rng.normal(size=n) ** 2,
        lambda rng, n: 0.5 + 1e-6 * rng.normal(size=n),
        lambda rng, n: np.minimum(1, 1e-5 * rng.lognormal(0, 2.5, n)),
    ],
)
def test_the_grid_rounds_up_and_costs_little(draw):
    losses = draw(np.random.default_rng(3), 200_000)
    histogram = LossHistogram.of(losses, 0, 1)
    assert histogram.step > 0
    assert len(histogram.counts) <= 2**16
    rounded = 1 - np.repeat(histogram.depths, histogram.counts.astype(int))
    added = rounded[::-1] - np.sort(losses)
    assert added.min() >= -1e-15
    assert added.mean() < 0.02 * (histogram.upper_bound() - losses.mean())


def test_a_far_cap_does_not_blur_the_lower_bound():
    losses = np.random.default_rng(4).random(100)
    assert lower_bound(losses, 0, 1e30) == pytest.approx(lower_bound(losses, 0, 1), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("cuts", [(10, 30), (100_000, 100_050), (40_000, 80_000)])
def test_merged_parts_equal_the_whole(cuts):
    losses = np.random.default_rng(5).uniform(-2, 7, 3 * cuts[0] // 2 + cuts[1])
    a, b, c = (LossHistogram.of(part, -2, 7) for part in np.split(losses, cuts))
    whole = LossHistogram.of(losses, -2, 7)
    for merged in a.merge(b).merge(c), c.merge(b).merge(a):
        assert merged.rows == len(losses)
        np.testing.assert_array_equal(merged.depths, whole.depths)
        np.testing.assert_array_equal(merged.counts, whole.counts)
        assert merged.upper_bound() == upper_bound(losses, -2, 7)


def test_counts_equal_repeated_rows():
    counted = LossHistogram.of([3, 1, 0, 3], 0, 5, [2, 4, 0, 1])
    assert counted.upper_bound() == upper_bound([1, 1, 1, 1, 3, 3, 3], 0, 5)


@pytest.mark.parametrize("counts", [[1], [0, 0], [1, -1], [1, 0.5], [1, np.inf], [1, np.nan]])
def test_bad_counts(counts):
    with pytest.raises(InputError, match="counts"):
        LossHistogram.of([0, 1], 0, 1, counts)


def test_different_ranges_do_not_merge():
    with pytest.raises(InputError, match="merge"):
        LossHistogram.of([0], 0, 1).merge(LossHistogram.of([0], 0, 2))
