import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import special
from sklearn.metrics import adjusted_rand_score

from minrisk import InputError
from minrisk.models import select_mixture


def z(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def two_groups(columns):
    return z(200, columns) + np.repeat([0, 10], 100)[:, None]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_rounded_values_are_one_group(seed):
    X = z(200, 1, seed=seed).round()
    assert select_mixture(X).best.n_components == 1
    assert select_mixture(X, 5).best.covariances_.min() >= 0.5**2 - 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
def test_two_groups_at_any_scale(unit):
    X = (z(100, 1) + np.repeat([0, 10], 50)[:, None]) * unit
    assert select_mixture(X).best.means_.ravel() / unit == approx([0, 10], abs=0.3)


@pytest.mark.slow
def test_a_column_of_loud_noise_hides_nothing():
    X = np.c_[two_groups(1), 100 * z(200, seed=1)]
    assert np.array_equal(select_mixture(X).best.predict(X), np.repeat([0, 1], 100))


@pytest.mark.slow
@pytest.mark.parametrize("far", [[1e9, 0], [1e9, 1e9]])
def test_one_far_row_blurs_no_group(far):
    X = np.vstack([two_groups(2), far])
    best = select_mixture(X).best
    assert best.weights_ * len(X) == approx([100, 100, 1])
    assert best.covariances_.max() < 2


@pytest.mark.slow
def test_a_small_heap_blurs_no_distant_group():
    X = np.r_[np.zeros(6), z(3) / 10, 1000 + two_groups(1).ravel()][:, None]
    assert select_mixture(X).best.means_.ravel() == approx([0, 1000, 1010], abs=0.3)


def test_parts_and_their_total_are_one_group():
    parts = z(3000, 2)
    assert select_mixture(np.c_[parts, parts.sum(1)], range(1, 4), "full").best.n_components == 1


def test_a_few_rows_do_not_get_a_component_each():
    assert max(select_mixture(z(8, 2)).k_weights) == 2
    assert select_mixture(z(1, 2)).best.n_components == 1


def test_rows_repeated_often_do():
    X = np.repeat([[0, 0], [40, 1], [41, 30], [100, 70.5]], 50, axis=0)
    assert select_mixture(X).best.n_components > 1


@pytest.mark.slow
def test_a_rare_group_among_many_rows():
    X = np.vstack([z(200_000, 2), z(100, 2, seed=1) * 0.3 + [6, 0]])
    best = select_mixture(X, covariance_type="spherical").best
    assert best.weights_ * len(X) == approx([200_000, 100], abs=3)


@pytest.mark.slow
@pytest.mark.some_cases(2)
def test_the_true_size_and_form_win(form):
    rng, labels = np.random.default_rng(0), np.arange(600) % 3
    roots = {
        "full": rng.normal(size=(3, 3, 3)) / 2 + np.eye(3),
        "tied": np.tile(np.eye(3) + 0.5, (3, 1, 1)),
        "diag": np.eye(3) * rng.uniform(0.3, 2, (3, 3, 1)),
        "spherical": np.eye(3) * np.array([0.5, 1, 2])[:, None, None],
    }[form]
    X = 15 * np.eye(3)[labels] + np.matvec(roots[labels], z(600, 3, seed=1))
    best = select_mixture(X).best
    assert (best.n_components, best.covariance_type) == (3, form)
    assert adjusted_rand_score(labels, best.predict(X)) == 1


@pytest.mark.slow
def test_k_weights_are_the_tables_bic_weights(groups):
    X, _ = groups(gap=3)
    choice = select_mixture(X)
    weights = special.softmax([-row.bic / 2 for row in choice.table])
    assert [row.weight for row in choice.table] == approx(weights)
    sizes = np.array([row.k for row in choice.table])
    assert choice.k_weights == approx({k: weights[sizes == k].sum() for k in set(sizes)})
    assert choice.table[0].bic == approx(choice.best.bic(X))
    assert choice.table[0].log_likelihood == approx(choice.best.score(X) * len(X))


def test_forms_that_are_one_model_count_once():
    table = select_mixture(z(50, 1), [1, 2]).table
    assert sorted(row[:2] for row in table) == [(1, "full"), (2, "full"), (2, "tied")]


@pytest.mark.slow
def test_faithful_is_mclusts_choice_and_galaxies_are_in_doubt(data):
    best = select_mixture(pl.read_csv(data / "faithful.csv")).best
    assert (best.n_components, best.covariance_type) == (3, "tied")
    assert list(best.feature_names_in_) == ["eruptions", "waiting"]
    weights = select_mixture(pl.read_csv(data / "galaxies.csv")).k_weights
    assert weights[3] > weights[4] > 0.05


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": []}, "at least one"),
        ({"k": 0}, "whole"),
        ({"k": 9}, "distinct"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(InputError, match=cause):
        select_mixture(z(5, 2), **options)
