import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minrisk.errors import InputError
from minrisk.losses import CostMatrix
from minrisk.models import LinearRuleClassifier, LogisticRegression

rng = np.random.default_rng(0)
X, COSTS = rng.normal(size=(200, 3)), rng.exponential(size=(200, 4))
COSTS[:, :3] += X


def test_a_dear_miss_makes_it_act_at_probability_three_tenths():
    loss = {"act": {"ill": 0, "well": 1}, "wait": {"ill": 5, "well": 0}}
    rule = LinearRuleClassifier(loss).fit([[0]] * 10, ["ill"] * 3 + ["well"] * 7)
    assert rule.predict([[0]]) == ["act"]


def test_a_third_action_is_taken_between_the_other_two():
    loss = CostMatrix({"no": {0: 0, 1: 1}, "refer": {0: 0.25, 1: 0.25}, "yes": {0: 1, 1: 0}})
    x = np.linspace(-4, 4, 81)
    chance = 1 / (1 + np.exp(-x))
    rule = LinearRuleClassifier(loss)
    rule.fit(np.r_[x, x][:, None], [0] * 81 + [1] * 81, 100 * np.r_[1 - chance, chance])
    assert rule.predict(np.c_[[-2, -0.5, 0.5, 2]]).tolist() == ["no", "refer", "refer", "yes"]


def test_with_a_column_for_each_group_it_takes_the_least_mean_cost():
    group = np.arange(200) % 20
    rule = LinearRuleClassifier(alpha=1e-6).fit_costs(np.eye(20)[group], COSTS)
    best = [COSTS[group == g].mean(axis=0).argmin() for g in range(20)]
    assert_array_equal(rule.choose(np.eye(20)), best)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_scale_of_costs_and_each_rows_offset_change_nothing(unit):
    moved = LinearRuleClassifier().fit_costs(X, unit * (COSTS + 100 * X[:, :1]))
    assert_allclose(moved.coef_, LinearRuleClassifier().fit_costs(X, COSTS).coef_)


def test_two_classes_under_zero_one_loss_give_the_logistic_rule():
    y = COSTS[:, 0] > 1
    rule = LinearRuleClassifier(alpha=4).fit(X, y)
    assert_allclose(rule.coef_, LogisticRegression(C=0.25).fit(X, y).coef_, atol=1e-5)


def test_costs_that_read_the_row_line_up_past_rows_of_weight_zero():
    bad, amount, weights = X[:, 0] > COSTS[:, 3], COSTS[:, 3], np.arange(200) % 3
    loss = {"approve": {False: 0, True: "3*amount"}, "decline": {False: 1, True: 0}}
    rule = LinearRuleClassifier(loss).fit(X, bad, weights, rows={"amount": amount})
    table = np.c_[3 * amount * bad, ~bad]
    repeated = LinearRuleClassifier().fit_costs(X.repeat(weights, 0), table.repeat(weights, 0))
    assert_allclose(rule.coef_, repeated.coef_)


def test_a_dominated_action_is_never_taken_and_a_tie_goes_to_the_first():
    assert set(LinearRuleClassifier().fit_costs(X, [[1, 0]] * 200).choose(100 * X)) == {1}
    assert set(LinearRuleClassifier().fit_costs(X, np.ones((200, 3))).choose(X)) == {0}


@pytest.mark.parametrize("costs", [COSTS[:, 0], COSTS * np.nan])
def test_bad_costs(costs):
    with pytest.raises(InputError, match="cost"):
        LinearRuleClassifier().fit_costs(X, costs)
