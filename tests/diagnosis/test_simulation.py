import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import ExtraTreeRegressor

from minrisk import InputError, families
from minrisk.diagnosis import bias_variance
from minrisk.distributions import Categorical, Normal
from minrisk.models import LeastSquares


def uniform(generator, n):
    return generator.uniform(-1, 1, (n, 1))


def line(X):
    return Normal(2 * X[:, 0], 1)


def labels(X):
    return Categorical(np.tile([0.7, 0.3], (len(X), 1)), ["good", "bad"])


@pytest.mark.slow
@pytest.mark.parametrize("model", [LeastSquares(), LinearRegression()], ids=repr)
def test_noise_is_not_counted_as_bias(model):
    found = bias_variance(model, line, 50, inputs=uniform)
    assert found.noise == approx(1)
    assert found.bias == approx(0, abs=1e-3)
    assert found.variance == approx(2 / 50, abs=3 * found.standard_error)


@pytest.mark.slow
def test_a_line_through_a_parabola():
    found = bias_variance(LeastSquares(), lambda X: Normal(X[:, 0] ** 2, 0.01), 100, inputs=uniform)
    assert found.bias == approx(4 / 45, rel=0.1)


@pytest.mark.slow
def test_a_function_of_a_sample_against_the_exact_coin():
    found = bias_variance(lambda y: (y.sum() + 1) / 12, Categorical([0.7, 0.3]), 10, repeats=2000)
    assert (found.bias, found.variance, found.noise) == approx((1 / 900, 0.014583, 0.21), abs=1e-3)


@pytest.mark.slow
def test_a_family_decides_under_the_loss():
    found = bias_variance(families.Gaussian(), Normal(5, 4), 10, repeats=500)
    assert found.variance == approx(4 / 10, abs=3 * found.standard_error)
    truth = Categorical([0.7, 0.3], ["good", "bad"])
    found = bias_variance(families.Categorical(), truth, 5, loss="zero-one", repeats=500)
    assert found.variance == approx(0.4 * stats.binom.sf(2, 5, 0.3), abs=3 * found.standard_error)


@pytest.mark.slow
def test_text_labels_under_zero_one():
    options = {"inputs": uniform, "loss": "zero-one", "repeats": 100, "test_rows": 50}
    nearest = bias_variance(KNeighborsClassifier(1), labels, 40, **options)
    assert (nearest.noise, nearest.bias) == approx((0.3, 0))
    assert nearest.expected_loss == approx(2 * 0.7 * 0.3, abs=3 * nearest.standard_error)
    wrong = bias_variance(
        DummyClassifier(strategy="constant", constant="bad"), labels, 40, **options
    )
    assert (wrong.noise, wrong.bias, wrong.variance) == approx((0.3, 0.4, 0))


def test_absolute_loss():
    found = bias_variance(np.mean, Normal(5, 1), 4, loss="absolute", repeats=1000)
    assert found.noise == approx(stats.halfnorm.mean())
    assert found.expected_loss == approx(found.noise * 1.25**0.5, abs=3 * found.standard_error)


def test_a_seed_fixes_an_unseeded_estimator():
    first, again, other = (
        bias_variance(ExtraTreeRegressor(), line, 20, inputs=uniform, repeats=5, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("truth", "options", "cause"),
    [
        (line, {}, "give inputs"),
        (lambda X: X[:, 0], {"inputs": uniform}, "one distribution a row"),
        (line, {"inputs": uniform, "repeats": 1}, "repeats"),
        (line, {"inputs": uniform, "loss": lambda a, y: a - y}, "need the squared"),
    ],
)
def test_bad_input_is_named(truth, options, cause):
    with pytest.raises(InputError, match=cause):
        bias_variance(LeastSquares(), truth, 10, **options)
