import zipfile

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import minrisk as mr
from minrisk.structure.clustering import MODELS

close = np.testing.assert_allclose


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_finds_and_describes_the_groups(model, blobs, table):
    X, groups = blobs
    found = mr.cluster(table(X), model=model)
    assert found.k_weights[3] > 0.9
    assert sum(found.k_weights.values()) == pytest.approx(1)
    assert np.array_equal(found.decide(table(X))["cluster"], groups)
    for each in found.clusters:
        own = X[groups == each.cluster]
        assert each.rows == len(own)
        close(list(each.mean.values()), own.mean(axis=0))
        close(list(each.sd.values()), own.std(axis=0))


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS[:2])
def test_noise_has_no_clusters(model, table):
    found = mr.cluster(table(np.random.default_rng(0).normal(size=(200, 2))), model=model)
    assert found.k == 1
    assert found.verdict.startswith("No clusters")


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_units_and_offsets(model, blobs, table):
    X = blobs[0] + 3 * np.random.default_rng(1).normal(size=blobs[0].shape)
    moved = X * [1e-6, 1e3, 1] + [0, 0, 1.7e9]
    a, b = (mr.cluster(table(x), 3, model=model).decide(table(x)) for x in (X, moved))
    close(a["p_1"], b["p_1"], atol=1e-4)
    close(a["log_density"], b["log_density"] + np.log(1e-3), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_rows_with_gaps_are_placed_by_the_cells_that_they_have(model, blobs, table):
    X, groups = blobs
    X[np.arange(60), np.arange(60) % 3] = np.nan
    X[60] = np.nan
    found = mr.cluster(table(X), 3, model=model)
    placed, c = found.decide(table(X)), found.components
    assert np.mean(placed["cluster"].to_numpy() == groups) > 0.98
    S = [s if s.ndim == 2 else np.diag(s) for s in c.covariances]
    for i in (0, 1, 2, 100):
        o = ~np.isnan(X[i])
        densities = [
            stats.multivariate_normal(m[o], s[o][:, o]) for m, s in zip(c.means, S, strict=True)
        ]
        joint = c.weights * [each.pdf(X[i, o]) for each in densities]
        close(placed[i, "log_density"], np.log(joint.sum()))
        close(placed.select("p_1", "p_2", "p_3").row(i), joint / joint.sum(), atol=1e-12)
    assert sum(each.rows for each in found.clusters) == 179
    assert placed[60, "p_1"] == found.clusters[0].rows / 179
    assert placed["log_density"].fill_nan(None)[60] is None


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_a_stray_row_is_odd_and_stays_out_of_the_file(model, blobs, table, tmp_path):
    X, _ = blobs
    X[7] = [61.234, -48.765, 33.21]
    found = mr.cluster(table(X) | {"name": [f"secret{i}" for i in range(180)]}, 4, model=model)
    found.save(tmp_path / "m")
    loaded = mr.load(tmp_path / "m")
    placed = loaded.decide(table(X))
    assert placed.equals(found.decide(table(X)))
    assert placed["log_density"][7] < placed["log_density"].sort()[1] - 100
    stray = loaded.clusters[3]
    assert stray.rows == 1
    assert np.abs(loaded.components.means - X[7]).min() > 1e-3
    assert list(stray.mean.values()) == loaded.components.means[3].tolist()
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())
        assert sum(entry.file_size for entry in archive.infolist() if "npy" in entry.filename) < 999


def test_few_rows_do_not_each_get_a_cluster(table):
    X = np.random.default_rng(0).normal(size=(8, 2))
    assert mr.cluster(table(X)).k <= 2
    assert mr.cluster(table(X[:5])).verdict.startswith("Too few rows")


def test_the_bayesian_mixture_leaves_out_empty_clusters(blobs, table):
    assert mr.cluster(table(blobs[0]), 6, model="bayesian-mixture").k == 3


def test_categories_describe_clusters_only_beyond_chance(blobs, table):
    X, groups = blobs
    coin = np.random.default_rng(1).choice(["heads", "tails"], len(X))
    found = mr.cluster(table(X) | {"coin": coin, "kind": np.array(list("-abc"))[groups]}, 3)
    traits = [[(t.column, t.value, t.share) for t in each.traits] for each in found.clusters]
    assert traits == [[("kind", value, 1)] for value in "abc"]


def test_a_frame_comes_back_as_its_own_kind(blobs, table):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(table(blobs[0]), index=np.arange(180)[::-1])
    placed = mr.cluster(frame, 3).decide(frame[["x2", "x0", "x1"]])
    assert placed.index.equals(frame.index)
    assert np.array_equal(placed["cluster"], blobs[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "k", "log_likelihood"),
    [("faithful", 3, -1126.326), ("galaxies", 3, -203.1792 - 82 * np.log(1000))],
)
def test_the_choice_is_mclusts(data, name, k, log_likelihood):
    found = mr.cluster(data / f"{name}.csv")
    assert found.k == k
    assert found.log_likelihood == pytest.approx(log_likelihood, abs=0.05)


@pytest.mark.slow
def test_penguins_species(data):
    penguins = data / "penguins.csv"
    placed = mr.cluster(penguins, 3).decide(penguins).filter(pl.col("body_mass_g").is_not_null())
    assert adjusted_rand_score(placed["species"], placed["cluster"]) >= 0.95
