"""A table of more rows than the sample: every row counts, however the table is cut."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import special, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import minrisk as mr
from minrisk.models.density import bins, rank_distributions
from minrisk.structure import measured, refining
from minrisk.tables import files, parts

pytestmark = pytest.mark.slow

ROWS, SAMPLE = 3000, 300


def simulated(gaps=0.0):
    rng = np.random.default_rng(0)
    groups = rng.choice(3, ROWS, p=[0.5, 0.3, 0.2])
    X = (5 * np.eye(3)[groups] + rng.normal(size=(ROWS, 3))) @ rng.normal(size=(3, 4))
    X = (X + 0.5 * rng.normal(size=X.shape)) * [1, 100, 0.01, 1] + [0, 0, 0, 1000]
    X[rng.random(X.shape) < gaps] = np.nan
    X[700:702] = np.nan if gaps else X[700:702]
    frame = pl.DataFrame(X, schema=list("abcd")).fill_nan(None)
    return frame.with_columns(kind=pl.Series(["u", "v", "w"]).gather(groups)), X


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(files, "PIECE_BYTES", 90_000)
    monkeypatch.setattr(files, "PIECE_CELLS", 8000)
    monkeypatch.setattr(parts, "BLOCK_CELLS", 20_000)


def clustered(model):
    def figures(data, **how):
        found = mr.cluster(data, 3, model=model, sample=SAMPLE, **how)
        own = found.components
        described = [[c.rows, *c.mean.values(), *c.sd.values()] for c in found.clusters]
        return own.weights, own.means, own.covariances, described, found.bic, found.clear

    return figures


def reduced(**options):
    def figures(data, **how):
        found = mr.reduce(data, sample=SAMPLE, **options, **how)
        return found.loadings, found.explained, found.dimension_weights, found.density.noise

    return figures


def ranked(column):
    def figures(data, **how):
        found = rank_distributions(data, column, sample=SAMPLE, **how)
        return [[c.bic, c.p_value or 1, c.gap] for c in found.candidates], found.missing

    return figures


JOBS = {
    "mixture": clustered("mixture"),
    "k-means": clustered("k-means"),
    "pca": reduced(),
    "fisher": reduced(target="kind"),
    "numbers": ranked("a"),
    "categories": ranked("kind"),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.some_cases(2)
def test_the_place_and_the_cutting_change_nothing(tmp_path, dask_cluster, job):
    frame = simulated(gaps=0.05)[0]
    frame.write_csv(tmp_path / "t.csv")
    (folder := tmp_path / "parts").mkdir()
    for j, (start, stop) in enumerate([(0, 700), (700, 702), (702, 705), (705, ROWS)]):
        frame[start:stop].write_parquet(folder / f"{j}.parquet")
    expected = JOBS[job](frame)
    slack = 1e-10 if job == "fisher" else 1e-13  # its whitening magnifies rounding; loadings are ~1
    on_dask = JOBS[job](tmp_path / "t.csv", scheduler=dask_cluster.scheduler_address)
    for found in (JOBS[job](tmp_path / "t.csv"), JOBS[job](folder), on_dask):
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=slack)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("model", ["mixture", "bayesian-mixture", "k-means"])
@pytest.mark.some_cases(3)
def test_passes_reach_the_clusters_of_all_the_rows(model, gaps):
    frame, X = simulated(gaps)
    large, whole = (mr.cluster(frame, 3, model=model, sample=size) for size in (SAMPLE, None))
    assert (large.rows, large.sampled, whole.sampled, large.form) == (
        ROWS,
        SAMPLE,
        None,
        whole.form,
    )
    # The sample alone would miss by about 0.1 standard deviations.
    gap = (large.components.means - whole.components.means) / np.nanstd(X, axis=0)
    assert np.abs(gap).max() < (0.02 if model == "k-means" and gaps else 0.003)
    placed = large.decide(frame).filter(~np.isnan(X).all(axis=1))
    assert [c.rows for c in large.clusters] == np.bincount(placed["cluster"])[1:].tolist()
    assert large.clusters[1].sd["b"] == approx(placed.filter(cluster=2)["b"].std(ddof=0))
    assert large.log_likelihood == approx(placed["log_density"].sum())


def test_the_number_is_chosen_and_the_likelihood_is_of_every_row():
    (frame, X), steps = simulated(), []
    found = mr.cluster(frame, sample=SAMPLE, progress=lambda step, *_: steps.append(step))
    own = found.components
    each = map(stats.multivariate_normal, own.means, own.covariances)
    total = special.logsumexp([g.logpdf(X) for g in each], axis=0, b=own.weights[:, None]).sum()
    assert (found.k, found.form) == (3, "tied")
    assert found.bic == approx((12 + 10 + 2) * np.log(ROWS) - 2 * total)
    assert {"sampling", "EM, pass 2", "describing"} <= set(steps)
    assert [c.traits[0].value for c in found.clusters] == ["u", "v", "w"]


def test_em_says_when_it_runs_out_of_passes(monkeypatch, caplog):
    for module in (measured, refining):
        monkeypatch.setattr(module, "MOST_PASSES", 2)
    mr.cluster(simulated()[0], 5, sample=SAMPLE)
    assert "still moving a little after 2 passes" in caplog.text


def test_projections_are_those_of_every_row():
    frame, X = simulated()
    z = (X - X.mean(axis=0)) / X.std(axis=0)
    found, peer = mr.reduce(frame, 3, sample=SAMPLE), PCA(3).fit(z)
    assert np.abs(found.loadings) == approx(np.abs(peer.components_), abs=1e-9)
    assert found.explained == approx(peer.explained_variance_ratio_, abs=1e-9)
    found = mr.reduce(frame, target="kind", sample=SAMPLE)
    peer = LinearDiscriminantAnalysis(solver="eigen").fit(z, frame["kind"])
    assert np.abs(found.loadings) == approx(np.abs(peer.scalings_[:, :2].T), abs=1e-7)


@pytest.mark.parametrize(("gaps", "close"), [(0, 1e-9), (0.1, 2e-3)])
@pytest.mark.parametrize("model", ["pca", "probabilistic-pca", "fisher", "random"])
@pytest.mark.some_cases(4)
def test_reductions_are_as_in_memory(model, gaps, close):
    frame = simulated(gaps)[0]
    large, whole = (mr.reduce(frame, 2, model=model, target="kind", sample=s) for s in (900, None))
    for name in ("z1", "z2", "log_density"):
        ours, theirs = (each.decide(frame)[name].to_numpy() for each in (large, whole))
        assert ours == approx(theirs, abs=10 * close, nan_ok=True)
    assert large.loadings == approx(whole.loadings, abs=close)


def test_a_class_that_the_sample_missed_still_counts():
    frame = simulated()[0]
    frame = frame.with_columns(kind=frame["kind"].scatter([5], "rare").scatter([6], "n/a"))
    assert mr.reduce(frame, target="kind", sample=100).k == 3
    assert mr.reduce(frame, target="a", sample=100).k == 3  # five bands, but three columns


def test_bins_are_counted_alike_on_workers(tmp_path, dask_cluster):
    values = np.random.default_rng(0).normal(size=bins.MOST_VALUES + 20_000)
    whole = bins.Bins.of(values, rounding := bins.Rounding.of(values[:500]))
    table = parts.open_table({"x": values})
    with table.running(dask_cluster.scheduler_address, None) as found:
        merged = found.gather(lambda block: bins.Bins.of(block.numbers("x"), rounding), "counting")
    assert not merged.exact
    for name in ("lows", "highs", "counts"):
        assert np.array_equal(getattr(merged, name), getattr(whole, name))
