"""A long column is counted in parts, and rounded only if it has very many values."""

import numpy as np
import pytest
from pytest import approx

from minrisk import families
from minrisk.errors import InputError
from minrisk.models.density import bins, rank_distributions
from minrisk.models.density.bins import Bins, Rounding
from minrisk.models.density.candidates import candidate
from minrisk.models.density.column import read_column
from minrisk.models.density.sample import Observations
from minrisk.passes import merge_all
from minrisk.statistics import Tally
from minrisk.tables import counting, files, open_table


@pytest.fixture(autouse=True)
def few_values(monkeypatch):
    monkeypatch.setattr(bins, "MOST_VALUES", 1000)
    monkeypatch.setattr(files, "PIECE_CELLS", 7000)


def binned(values, size=500):
    seen = read_column(open_table({"x": values}), "x", size, 0)
    assert "significant bits" in seen.notes[0]
    return Observations(Tally(np.array(seen.counts.labels), seen.counts.counts), seen.bins)


@pytest.mark.parametrize("distinct", [900, 1100, 30_000])
def test_merged_parts_equal_the_whole(distinct):
    rng = np.random.default_rng(0)
    values = rng.choice(rng.standard_t(2, distinct), 30_000)
    whole = Bins.of(values, rounding := Rounding.of(values[:200]))
    for cuts in ([0, 5, 20_000], range(300, 30_000, 300)):
        merged = merge_all(Bins.of(part, rounding) for part in np.split(values, cuts))
        assert merged.exact == whole.exact == (distinct < 1000)
        for name in ("lows", "highs", "counts"):
            assert np.array_equal(getattr(merged, name), getattr(whole, name))
    inside = np.searchsorted(np.sort(values), whole.highs, "right")
    assert np.array_equal(np.cumsum(whole.counts), inside)


@pytest.mark.slow
def test_few_values_rank_as_in_memory():
    values = np.random.default_rng(0).negative_binomial(3, 0.3, 20_000)
    large, whole = rank_distributions(values, sample=100), rank_distributions(values)
    assert [(c.name, c.bic, c.p_value) for c in large.candidates] == [
        (c.name, c.bic, c.p_value) for c in whole.candidates
    ]
    assert large.notes == []


COLUMNS = {
    "offset": (families.Gaussian(), lambda r, n: 1.7e9 + r.normal(size=n)),
    "uniform": (families.Uniform(), lambda r, n: r.uniform(3, 9, n)),
    "cents": (families.LogNormal(), lambda r, n: r.lognormal(6, 1, n).round(2)),
    "near 0": (families.Gamma(), lambda r, n: r.gamma(0.2, size=n)),
    "near 1": (families.Beta(), lambda r, n: r.beta(2, 0.5, n)),
    "counts": (families.Poisson(), lambda r, n: r.poisson(1e9, n)),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", COLUMNS)
def test_rounding_leaves_a_fit_as_it_was(kind):
    family, draw = COLUMNS[kind]
    values = draw(np.random.default_rng(0), 100_000).astype(float)
    rounded, exact = binned(values), Observations(Tally.of(values, np.ones(len(values))))
    assert (rounded.step, rounded.support) == (approx(exact.step), exact.support)
    ours, theirs = (candidate(family, each, 0) for each in (rounded, exact))
    assert ours.parameters == approx(theirs.parameters, rel=1e-5)
    assert ours.log_likelihood == approx(theirs.log_likelihood, abs=0.5)
    assert ours.gap == approx(theirs.gap, abs=2e-4)


@pytest.mark.slow
def test_the_check_is_honest_even_on_wide_bins(monkeypatch):
    monkeypatch.setattr(bins, "BITS", 4)
    monkeypatch.setattr(bins, "_QUANTILES", 2)
    rng, normal = np.random.default_rng(0), families.Gaussian()
    right = [candidate(normal, binned(rng.normal(size=20_000)), 0).p_value for _ in range(20)]
    assert sum(p < 0.05 for p in right) <= 3
    assert 0.3 < np.mean(right) < 0.7
    assert candidate(normal, binned(rng.standard_t(15, 20_000)), 0).p_value < 0.01


def test_a_heap_and_a_tight_group_keep_their_detail():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(size=20_000), np.full(3000, 1.2345), rng.normal(1e3, 1e-3, 5000)]
    tally = binned(values).tally
    assert tally.count(np.array([1.2345])) == [3000]
    far = tally.values > 500
    assert np.sqrt(np.cov(tally.values[far], aweights=tally.counts[far])) == approx(1e-3, rel=0.1)


@pytest.mark.slow
def test_rare_categories_strays_and_a_sparse_column_are_counted():
    table = {"w": ["Yes", "no", " yes"] * 5000, "x": ["1", "2", "4"] * 5000, "few": [""] * 15_000}
    table["w"][9000:9002], table["x"][9000] = ["maybe", "n/a"], "oops"
    table["few"][9000:9004] = "1", "2", "2", "7"
    for name in table:
        large, whole = (read_column(open_table(table), name, size, 0) for size in (100, 15_000))
        assert list(map(str.lower, map(str, large.counts.labels))) == [
            str(label).lower() for label in whole.counts.labels
        ]
        assert large.counts.counts.tolist() == whole.counts.counts.tolist()
        assert large.notes == [note.replace(" in 1 row", "") for note in whole.notes]


def test_endless_categories_are_refused(monkeypatch):
    monkeypatch.setattr(counting, "MOST_LABELS", 500)
    words = [f"w{i}" if i % 2 else "usual" for i in range(3000)]
    with pytest.raises(InputError, match="over 500 categories"):
        rank_distributions(words, sample=100)
