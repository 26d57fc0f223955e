import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from minrisk.losses import Absolute, UnderOver
from minrisk.models import LinearRuleRegressor


def least_cost(X, y, w, loss):
    n, p = X.shape
    costs = np.concatenate([np.zeros(p + 1), loss.under * w, loss.over * w])
    equations = np.column_stack([np.ones(n), X, np.eye(n), -np.eye(n)])
    bounds = [(None, None)] * (p + 1) + [(0, None)] * 2 * n
    return optimize.linprog(costs, A_eq=equations, b_eq=y, bounds=bounds).fun


@pytest.mark.parametrize(
    "loss", [Absolute(), UnderOver(under=4, over=1), UnderOver(under=1, over=999)], ids=str
)
@pytest.mark.parametrize("target", ["counts", "mostly zero", "outlier"])
def test_under_over_reaches_the_linear_programme(table, loss, target):
    X, y, w = table
    y = {"counts": y, "mostly zero": y * (y > 12), "outlier": y + 1e6 * (y == y.max())}[target]
    model = LinearRuleRegressor(loss, alpha=0).fit(X, y, w + 1)
    assert_allclose((w + 1) @ loss(model.predict(X), y), least_cost(X, y, w + 1, loss), rtol=1e-7)


def test_squared_loss_gives_ridge(table):
    X, y, _ = table
    Z = StandardScaler().fit_transform(X)
    assert_allclose(
        LinearRuleRegressor(alpha=9).fit(X, y).predict(X), Ridge(9).fit(Z, y).predict(Z)
    )


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize(
    ("name", "function", "tolerance"),
    [
        ("squared", lambda guess, y: (guess - y) ** 2, 1e-5),
        ("under=4,over=1", lambda guess, y: np.maximum(4 * (y - guess), guess - y), 0.005),
    ],
)
def test_a_function_in_any_units_matches_the_named_loss(table, name, function, tolerance, unit):
    X, y, w = table
    own = LinearRuleRegressor(lambda guess, y: unit * function(guess, y) + y, alpha=10)
    named = LinearRuleRegressor(name, alpha=10)
    found = own.fit(X, y / unit, w).predict(X) * unit
    assert_allclose(found, named.fit(X, y, w).predict(X), atol=tolerance)


def test_a_loss_that_is_not_a_function_of_the_miss(table):
    X, y = table[0][:, :2], table[1] / 10
    model = LinearRuleRegressor(lambda a, y: np.exp(np.minimum(a, 99)) - a * y, alpha=0).fit(X, y)
    assert_allclose(model.coef_, PoissonRegressor(alpha=0, tol=1e-9).fit(X, y).coef_, rtol=1e-5)


def test_polynomial_coefficients_are_in_the_inputs_units(table):
    X = table[0][:, :2] * [3, 0.5] + [2, -1]
    coef = np.arange(1.0, 10)
    y = PolynomialFeatures(3, include_bias=False).fit_transform(X) @ coef - 4
    model = LinearRuleRegressor(alpha=0, degree=3).fit(X, y)
    assert_allclose([model.intercept_, *model.coef_], [-4, *coef], rtol=1e-8)
