import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

import minrisk as mr
from minrisk.structure.reduction import MODELS

close = np.testing.assert_allclose


def factors(n=300, d=8, k=2, missing=0.0):
    """Simulated rows, with noise of another size in each column."""
    rng = np.random.default_rng(0)
    noise = rng.uniform(0.2, 1, d) * rng.normal(size=(n, d))
    X = rng.normal(size=(n, k)) @ rng.normal(size=(k, d)) + noise
    return np.where(rng.random(X.shape) < missing, np.nan, X)


def coordinates(found, data):
    return found.decide(data)[found.coordinates].to_numpy()


def test_pca_is_scikit_learns_on_standardised_columns(table):
    X = factors()
    ours, theirs = mr.reduce(table(X), 3), PCA(3).fit(scale(X))
    close(ours.loadings, theirs.components_, atol=1e-9)
    close(ours.explained, theirs.explained_variance_ratio_)
    close(coordinates(ours, table(X)), theirs.transform(scale(X)), atol=1e-9)


def test_a_target_gives_fishers_projection(blobs, table):
    X, groups = blobs
    ours = coordinates(mr.reduce(table(X) | {"y": groups}, target="y"), table(X))
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit_transform(X, groups)
    close(np.abs(ours), np.abs(theirs - theirs.mean(axis=0)), atol=1e-6)


def test_a_target_of_many_numbers_is_cut_into_bands(table):
    X = np.random.default_rng(0).normal(size=(400, 3))
    found = mr.reduce(table(X) | {"y": np.exp(X[:, 1])}, 1, target="y")
    assert abs(np.corrcoef(coordinates(found, table(X))[:, 0], X[:, 1])[0, 1]) > 0.99


@pytest.mark.slow
def test_probabilistic_coordinates_and_density_are_the_gaussians(table):
    X = factors(missing=0.2) * np.arange(1, 9)
    found = mr.reduce(table(X), 2, model="probabilistic-pca")
    g, unit = found.density, found.scaling.scale
    mean, W = found.scaling.restore(g.mean), unit[:, None] * g.W
    S, placed = W @ W.T + np.diag(g.noise * unit**2), found.decide(table(X))
    for i, x in enumerate(X[:10]):
        o = ~np.isnan(x)
        z = W[o].T @ np.linalg.solve(S[o][:, o], (x - mean)[o])
        log_density = stats.multivariate_normal(mean[o], S[o][:, o]).logpdf(x[o])
        close(placed.row(i)[-3:], [*z, log_density])


@pytest.mark.slow
@pytest.mark.parametrize("k", [0, 3])
@pytest.mark.parametrize(("n", "d", "missing"), [(2000, 12, 0), (400, 12, 0.2), (40, 150, 0)])
def test_the_dimension_is_found_whatever_each_columns_noise(n, d, k, missing, table):
    found = mr.reduce(table(factors(n, d, k, missing)))
    assert found.k_weights[k] > 0.5
    assert found.k == max(k, 2)


@pytest.mark.slow
def test_filled_cells_do_not_inflate_the_share_of_variance(table):
    whole, gaps = (mr.reduce(table(factors(1500, 6, missing=share)), 2) for share in (0, 0.3))
    assert gaps.explained.sum() == pytest.approx(whole.explained.sum(), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_units_offsets_and_saving(model, table, tmp_path):
    X, y = factors(d=4, missing=0.05), {"y": np.digitize(factors(d=4)[:, 0], [-0.5, 0.5])}
    moved = X * [1e-6, 1e6, 1, 1] + [0, 0, 1.7e9, 0]
    plain = mr.reduce(table(X) | y, 2, model=model, target="y")
    mr.reduce(table(moved) | y, 2, model=model, target="y").save(tmp_path / "m")
    loaded = mr.load(tmp_path / "m")
    close(coordinates(loaded, table(moved)), coordinates(plain, table(X)), atol=1e-4)
    parts = [loaded, loaded.density, loaded.scaling]
    assert max(np.size(value) for part in parts for value in vars(part).values()) <= 12


def test_a_row_that_breaks_the_pattern_is_the_oddest(table):
    X = factors()
    X[5] = np.abs(X).mean(axis=0) * 2 * (-1) ** np.arange(8)
    assert mr.reduce(table(X)).decide(table(X))["log_density"].arg_min() == 5
