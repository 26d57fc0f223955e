import numpy as np
import pytest
from scipy import stats

from minrisk.distributions import (
    Categorical,
    Empirical,
    LogNormal,
    Mixture,
    NegativeBinomial,
    Normal,
    Poisson,
    Rounded,
    StudentT,
)
from minrisk.errors import InputError
from minrisk.losses import Absolute, CostMatrix, Custom, Squared, UnderOver, ZeroOne, as_loss

STOCK = UnderOver(under=4, over=1)
NUMERIC = [
    Normal([100, 1.7e9, 1e-6], [400, 1, 1e-12]),
    StudentT(7, [0, 5], 2),
    LogNormal(1, 0.5),
    Mixture([Normal([0, 3], 1), Normal(12, 0.25)], [0.7, 0.3]),
    Poisson([0.1, 3, 40]),
    NegativeBinomial(9, 1.5),
    Rounded(Normal([0.2, 7], 9)),
    Empirical([[1.5, 2, 9, 4, 4.25, 0, 7]]),
]


def alarm(miss):
    return CostMatrix({"act": {"fine": 1, "fire": 0}, "wait": {"fine": 0, "fire": miss}})


def fire(p):
    return Categorical(np.stack([p, 1 - np.asarray(p)], axis=-1), ["fire", "fine"])


def test_worked_values():
    assert STOCK.decide(Normal(100, 400)) == pytest.approx((116.832425, 27.996192), abs=1e-6)
    assert STOCK.decide(Poisson(3)).action == 4
    assert alarm(10).best(fire(1 / 11 + np.array([-1e-9, 1e-9]))).tolist() == ["wait", "act"]
    assert alarm(5).decide(fire(0.3)) == ("act", pytest.approx(0.7))


def test_mode_mean_and_median():
    dist = Empirical([0, 0, 1, 2, 12])
    assert ZeroOne().decide(dist) == pytest.approx((0, 0.6))
    assert Squared().decide(dist) == pytest.approx((3, 20.8))
    assert Absolute().decide(dist) == pytest.approx((1, 2.8))
    assert ZeroOne().decide(fire(0.3)) == ("fine", pytest.approx(0.3))


def test_squared_loss_decides_several_targets():
    action, loss = Squared().decide(Normal([[1, 2], [3, 4]], [5, 6]))
    assert action.tolist() == [[1, 2], [3, 4]]
    assert loss.tolist() == [[5, 6], [5, 6]]


@pytest.mark.parametrize("dist", NUMERIC, ids=lambda dist: type(dist).__name__)
@pytest.mark.parametrize("loss", [Squared(), Absolute(), STOCK], ids=str)
def test_the_numerical_search_finds_the_closed_form(loss, dist):
    exact, found = loss.decide(dist), Custom(loss).decide(dist)
    assert np.all(np.abs(found.action - exact.action) <= 2e-3 * dist.std())
    np.testing.assert_allclose(found.expected_loss, exact.expected_loss, rtol=1e-3)


@pytest.mark.parametrize("loss", [Absolute(), STOCK, UnderOver(under=1, over=50)], ids=str)
def test_a_count_gets_the_best_whole_number(loss):
    dist = Mixture([Rounded(Normal([-3, 0.4, 6], 9)), Poisson([0.01, 1, 11])])
    k = np.arange(80.0)
    costs = [np.sum(dist.pdf(k[:, None]) * loss(a, k[:, None]), axis=0) for a in k]
    action, expected = loss.decide(dist)
    assert action.tolist() == np.argmin(costs, axis=0).tolist()
    np.testing.assert_allclose(expected, np.min(costs, axis=0), atol=1e-5)


def test_a_function_of_two_plain_numbers_works():
    def linex(guess, outcome):
        return np.exp(guess - outcome) - (guess - outcome) - 1 if guess < 500 else 1e300

    assert Custom(linex).decide(Normal(3, 1)) == pytest.approx((2.5, 0.5), abs=1e-5)


def test_the_best_guess_may_be_no_possible_outcome():
    assert Custom(lambda g, a: (g - 100 * a) ** 2).best(Normal(5, 0.01)) == pytest.approx(500)


def test_a_loss_with_a_step_finds_the_taller_peak():
    peaks = Mixture([Normal(0, 0.25), Normal(10, 0.25)], [0.45, 0.55])
    action, loss = Custom(lambda g, a: np.abs(g - a) > 1, low=0, high=1).decide(peaks)
    assert action == pytest.approx(10, abs=0.3)
    assert loss == pytest.approx(1 - 0.55 * (1 - 2 * stats.norm.cdf(-2)), abs=0.02)


def test_a_function_chooses_among_classes_or_given_actions():
    cost = Custom(lambda g, a: 0 if g == a else 5 if a == "fire" else 1)
    assert cost.decide(fire(0.3)) == ("fire", pytest.approx(0.7))
    assert Custom(STOCK, actions=[0, 6, 12]).best(Poisson([0.1, 5, 11])).tolist() == [0, 6, 12]


def test_a_gain_given_as_a_loss_is_refused():
    with pytest.raises(InputError, match="no finite least"):
        Custom(lambda g, a: -((g - a) ** 2)).best(Normal(0, 1))


def test_costs_read_the_row_and_actions_outnumber_outcomes():
    costs = CostMatrix(
        {
            "approve": {"good": "-0.1*amount", "bad": "0.6*amount + 20"},
            "decline": {"bad": 0, "good": 0},
            "review": {"good": "30 - 0.1*amount", "bad": 30},
        }
    )
    rows = {"amount": [100, 5000, 100]}
    dist = Categorical([[0.99, 0.01], [0.8, 0.2], [0.5, 0.5]], ["Good", "Bad"])
    action, expected = costs.decide(dist, rows)
    assert action.tolist() == ["approve", "review", "decline"]
    assert expected == pytest.approx([-9.1, -370, 0])
    assert costs(action, ["bad", "good", "good"], rows) == pytest.approx([80, -470, 0])
    with pytest.raises(InputError, match="no value in row 2"):
        costs.best(dist, {"amount": [1, np.nan, 1]})


def test_a_cost_table_takes_counts_and_keeps_the_actions_types():
    costs = CostMatrix({0: {0: 0, 1: 3}, "ask": {"0": 1, "1.0": 1}})
    assert costs.best(Empirical([[0, 0, 0, 1], [0, 1, 1, 1]])).tolist() == [0, "ask"]
    with pytest.raises(InputError, match="other than"):
        costs.best(Poisson(1))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CostMatrix([[0, 1], [5, 0]]), "by name"),
        (lambda: CostMatrix({"a": {"x": 0, "y": 1}, "b": {"x": 1}}), "'b' has no cost.*'y'"),
        (lambda: CostMatrix({"a": {"x": np.inf}}), "finite"),
        (lambda: CostMatrix({"a": {"x": "1/0"}}), "finite"),
        (lambda: CostMatrix({"a": {"x": 0}, "A": {"x": 1}}), "twice"),
        (lambda: alarm(5).best(Categorical([1], ["flood"])), "lack the outcome 'flood'"),
        (lambda: alarm(5)("fire", "act"), "lack the action 'fire'"),
        (lambda: UnderOver(under=0, over=1), "above 0"),
        (lambda: as_loss("under=4"), "under=4,over=1"),
        (lambda: as_loss(Squared), r"Squared\(\.\.\.\)"),
    ],
)
def test_bad_costs_name_the_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("loss", [ZeroOne(), Squared(), Absolute(), STOCK], ids=str)
def test_a_loss_is_read_back_from_its_name(loss):
    assert as_loss(str(loss)) == loss
    assert as_loss(" Over = 1, under=4") == STOCK
