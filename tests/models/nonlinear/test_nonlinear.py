import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.base import clone, is_classifier
from sklearn.gaussian_process import GaussianProcessRegressor as ExactProcess
from sklearn.gaussian_process.kernels import Matern
from sklearn.utils.estimator_checks import parametrize_with_checks

from minrisk import models
from minrisk.models.nonlinear.calibration import Calibration
from minrisk.models.nonlinear.errors import CountErrors, Shape
from minrisk.models.nonlinear.matern import Features, log_evidence
from minrisk.models.nonlinear.perceptrons import Perceptrons

BOOSTING = {"n_estimators": 25, "learning_rate": 0.3}
PROCESS = {"n_components": 200, "tuning_rows": 60}
NETWORK = {"width": 16, "n_steps": 120}
ESTIMATORS = [
    models.BoostedClassifier(**BOOSTING),
    models.BoostedRegressor(**BOOSTING),
    models.RobustBoostedRegressor(**BOOSTING),
    models.BoostedCountRegressor(**BOOSTING),
    models.BoostedClassifier(linear_start=True, **BOOSTING),
    models.NetworkClassifier(**NETWORK),
    models.NetworkRegressor(**NETWORK),
    models.ForestClassifier(n_estimators=8),
    models.ForestRegressor(n_estimators=8),
    models.GaussianProcessClassifier(**PROCESS),
    models.GaussianProcessRegressor(**PROCESS),
]


@pytest.mark.slow
@parametrize_with_checks([*ESTIMATORS, models.SplineFeatures()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def sample(estimator, n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n, 3))
    signal = np.abs(X[:, 0]) + (X[:, 1] > 0)
    y = np.round(20 * signal + rng.uniform(0, 6, n))
    return X, y > 33 if is_classifier(estimator) else y


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
class TestEach:
    def test_it_learns_what_a_line_cannot(self, estimator):
        model = clone(estimator).fit(*sample(estimator, 600))
        assert model.score(*sample(estimator, 500, 1)) > 0.85

    @pytest.mark.slow
    @pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
    def test_units_change_nothing(self, estimator, scale, shift):
        X, y = sample(estimator, 150)
        X = X.round(2)
        plain = clone(estimator).fit(X, y).predict_dist(X).logpdf(y)
        moved = clone(estimator).fit(X * scale + shift, y).predict_dist(X * scale + shift).logpdf(y)
        assert np.mean(np.abs(moved - plain)) < (0.02 if shift else 1e-8)

    @pytest.mark.slow
    def test_a_weight_is_its_repeats(self, estimator):
        X, y = sample(estimator, 80)
        w = np.arange(80) % 3
        weighed, repeated = clone(estimator).fit(X, y, w), clone(estimator)
        repeated.fit(X.repeat(w, axis=0), y.repeat(w))
        np.testing.assert_array_equal(*(m.predict_dist(X).logpdf(y) for m in (weighed, repeated)))


def test_a_networks_gradients_are_the_slopes_of_its_loss():
    rng = np.random.default_rng(0)
    shapes = [(2, 3, 4), (2, 4, 4), (2, 4, 2), (2, 1, 4), (2, 1, 4), (2, 1, 2), (2, 3, 1)]
    arrays = [rng.normal(size=shape) for shape in shapes]
    networks, X, trace = (
        Perceptrons(arrays[:3], arrays[3:6], arrays[6]),
        rng.normal(size=(2, 5, 3)),
        [],
    )
    gradients = networks.gradients(trace, networks(X, trace))
    for values, gradient in zip(networks.arrays, gradients, strict=True):
        way, losses = 1e-6 * rng.normal(size=values.shape), []
        for step in (way, -2 * way):
            values += step
            losses.append(np.sum(networks(X) ** 2) / 2)
        values += way
        assert np.sum(gradient * way) == pytest.approx((losses[0] - losses[1]) / 2, rel=1e-5)


def test_trees_that_start_from_a_line_follow_a_line_far_better():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(1000, 8)), rng.normal(size=8)
    y = X @ slopes + rng.normal(0, 0.1, 1000)
    fits = (models.BoostedRegressor(linear_start=start, **BOOSTING) for start in (True, False))
    ours, plain = (np.mean((m.fit(X[:500], y[:500]).predict(X[500:]) - y[500:]) ** 2) for m in fits)
    assert ours < 0.02 < plain / 10


@pytest.mark.parametrize("nu", [1.5, 2.5])
def test_evidence_and_its_gradient(nu):
    rng = np.random.default_rng(0)
    X, Y, w = rng.normal(size=(30, 2)), rng.normal(size=(30, 1)), rng.uniform(1, 2, 30)
    theta = np.array([0.3, -0.2, -1.0])
    C = Matern(np.exp(theta[:2]), nu=nu)(X) + np.diag(np.exp(theta[2]) / w)
    amplitude = Y[:, 0] @ np.linalg.solve(C, Y[:, 0]) / 30
    value, gradient = log_evidence(theta, X, Y, w, nu)
    assert value == pytest.approx(stats.multivariate_normal(cov=amplitude * C).logpdf(Y[:, 0]))
    slope = optimize.approx_fprime(theta, lambda t: log_evidence(t, X, Y, w, nu)[0], 1e-6)
    np.testing.assert_allclose(gradient, slope, atol=1e-4)
    phi = Features.draw(np.array([1.0, 2.0]), nu, 40000, rng)(X)
    np.testing.assert_allclose(phi @ phi.T, Matern([1, 2], nu=nu)(X), atol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "components"), [(150, 4000), (900, 600)])
def test_the_process_is_near_the_exact_one_and_ignores_an_idle_column(rows, components):
    rng = np.random.default_rng(0)
    X, new = rng.uniform(-2, 2, (rows, 2)), rng.uniform(-2, 2, (200, 2))
    y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.1, rows)
    model = models.GaussianProcessRegressor(n_components=components, tuning_rows=200).fit(X, y)
    kernel = Matern(model.length_scale_, "fixed", nu=1.5)
    exact = ExactProcess(kernel, alpha=model.alpha_, normalize_y=True).fit(X, y)
    assert np.abs(model.predict(new) - exact.predict(new)).mean() < 0.01
    assert model.length_scale_[1] > 10 * model.length_scale_[0]
    near, far = model.predict_dist([[0, 0], [9, 0]]).std()
    assert near == pytest.approx(0.1, rel=0.2)
    assert far > 3 * near


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20000, 3))
    codes = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    assert Calibration.of(4 * logits, codes, np.ones(20000)).slope == pytest.approx(0.25, rel=0.05)


def test_error_laws_are_recovered():
    rng, w = np.random.default_rng(0), np.ones(5000)
    skewed, levels = stats.gamma(3, -1.5, 0.5), [0.05, 0.5, 0.95]
    shape = Shape.of(skewed.rvs(5000, random_state=rng), w)
    np.testing.assert_allclose(shape.around(0, 1).ppf(levels), skewed.ppf(levels), atol=0.06)
    counts = rng.negative_binomial(2, 2 / 9, 5000)
    assert CountErrors.of(7 * w, counts, w).size == pytest.approx(2, rel=0.1)
