import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from minrisk.models import GaussianMixture
from minrisk.models.mixture import kernel, rows
from minrisk.models.mixture.gaussians import Gaussians


def stack(rng, mixtures, k, d, form):
    roots = np.eye(d) + rng.normal(size=(mixtures, k, d, d)) / (2 * np.sqrt(d))
    full = roots @ roots.mT
    variances = np.diagonal(full, axis1=2, axis2=3)
    covariances = {
        "full": full,
        "tied": np.broadcast_to(full[:, :1], full.shape),
        "diag": variances,
        "spherical": np.broadcast_to(variances[..., :1], variances.shape),
    }[form]
    return Gaussians.of(rng.random((mixtures, k)), rng.normal(size=(mixtures, k, d)), covariances)


def plain_sums(g, m, X, w):
    covariances = [np.diag(c) if g.diagonal else c for c in g.covariances[m]]
    parts = map(stats.multivariate_normal, g.means[m], covariances)
    logs = g.log_weights[m] + np.column_stack([part.logpdf(X) for part in parts])
    r, e = special.softmax(logs, axis=1) * w[:, None], X[:, None] - g.means[m]
    second = np.einsum("nk,nka,nkb->kab", r, e, e)
    second = np.diagonal(second, axis1=1, axis2=2) if g.diagonal else second
    return w @ special.logsumexp(logs, axis=1), r.sum(0), np.einsum("nk,nka->ka", r, e), second


@pytest.mark.slow
@pytest.mark.parametrize("sums", [kernel.sums, Gaussians.sums])
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [(1, 1, 1), (7, 2, 3), (256, 3, 2), (257, 4, 5), (600, 5, 9), (1003, 8, 3), (300, 19, 2)],
)
def test_sums_are_the_plain_ones(sums, form, n, d, k):
    rng = np.random.default_rng(0)
    g, X, w = stack(rng, 2, k, d, form), 2 * rng.normal(size=(n, d)), rng.random(n)
    X[-1] *= 100  # every density underflows
    found = sums(g, X, w)
    for m in range(2):
        for ours, plain in zip(found, plain_sums(g, m, X, w), strict=True):
            assert_allclose(ours[m], plain, rtol=1e-9, atol=1e-9)


def test_threads_change_no_bit(form, monkeypatch):
    rng = np.random.default_rng(0)
    g, X, w = stack(rng, 1, 3, 5, form), rng.normal(size=(5001, 5)), rng.random(5001)
    monkeypatch.setattr(kernel, "_SHARE", 50_000)  # many tasks
    found = []
    for threads in 1, 2, 5:
        monkeypatch.setattr(kernel, "THREADS", threads)
        found.append(np.concatenate([each.ravel() for each in kernel.sums(g, X, w)]))
    assert np.array_equal(found[0], found[1]) and np.array_equal(found[0], found[2])
    assert_allclose(found[0], np.concatenate(plain_sums(g, 0, X, w), axis=None), rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["plain", "distant", "some missing", "none complete"])
def test_a_fit_is_the_same_with_and_without_the_kernel(groups, form, case, monkeypatch):
    X, _ = groups(d=4, gap=1e6 if case == "distant" else 8)
    holes = np.arange({"some missing": 60, "none complete": len(X)}.get(case, 0))
    X[holes, holes % 4] = np.nan
    plain = GaussianMixture(3, form, n_init=2).fit(X)
    monkeypatch.setattr(rows, "WORTH_COMPILING", 0)
    compiled = GaussianMixture(3, form, n_init=2).fit(X)
    assert_allclose(compiled.means_, plain.means_, rtol=1e-9, atol=1e-6)
    assert_allclose(compiled.covariances_, plain.covariances_, atol=1e-6)


@pytest.mark.slow
def test_memory_does_not_grow_with_rows_times_components():
    X, peaks = np.random.default_rng(0).normal(size=(200_000, 1)), []
    for k in 2, 2, 24:  # the first may compile
        tracemalloc.start()
        GaussianMixture(k, means_init=X[:k], max_iter=1).fit(X).predict(X)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize("fault", ["import", "compile"])
def test_numpy_stands_in_where_numba_fails(groups, fault, monkeypatch, caplog):
    def fail(*arguments):
        raise RuntimeError("no such processor")

    X, _ = groups()
    plain = GaussianMixture(3, n_init=1).fit(X)
    monkeypatch.setattr(rows, "WORTH_COMPILING", 0)
    monkeypatch.setattr(rows, "_kernel_works", True)
    if fault == "import":
        monkeypatch.delattr("minrisk.models.mixture.kernel")
        monkeypatch.delitem(sys.modules, kernel.__name__)
        monkeypatch.setitem(sys.modules, "numba", None)
    else:
        monkeypatch.setattr(kernel, "_gather", fail)
    assert np.array_equal(GaussianMixture(3, n_init=1).fit(X).means_, plain.means_)
    assert ["Numba can't compile" in message for message in caplog.messages] == [True]
