"""A floor, a cap or a limit on size is stated, and never makes the decisions look better."""

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import minrisk as mr


@pytest.mark.slow
@pytest.mark.parametrize("cap", [100, 5000])
def test_a_rivals_gains_below_the_floor_are_no_saving(loans, quick, cap):
    policy = quick(loans(400).drop("amount"), "risk")
    new = loans(2000, 1)
    costs = {"approve": {"good": "-3*amount", "bad": 90}, "decline": {"good": -99, "bad": -99}}
    new = new.with_columns(today=pl.col("risk").replace({"good": "approve", "bad": "decline"}))
    saving = policy.certify(new, costs, cap=cap, baseline="today", no_effect=True).saving
    paid = [
        mr.CostMatrix(costs)(a.to_numpy(), new["risk"].to_numpy(), new).mean()
        for a in (new["today"], policy.decide(new, costs)["decision"])
    ]
    assert saving.estimate == pytest.approx(paid[0] - paid[1])
    assert saving.lower < saving.estimate < 0


@pytest.mark.slow
def test_a_function_may_cost_more_on_a_class_not_yet_seen(loans, quick, tmp_path):
    def cost(guess, outcome):
        return 0 if guess == outcome else 1000 if outcome == "fraud" else 1

    policy = quick(loans(400), "risk", cost)
    assert policy.certificate.cap == 1
    with pytest.raises(mr.InputError, match="--cap"):
        policy.certificate.proves(0.5)
    bounded = quick(loans(400), "risk", mr.Custom(cost, low=0, high=1000))
    assert bounded.certificate.cap is None and bounded.certificate.upper > 1000 / 100
    bounded.save(tmp_path / "m")
    assert mr.load(tmp_path / "m").loss.limits() == (0, 1000)


def test_groups_larger_than_any_fitted_count_in_full(quick):
    def customers(sizes, seed):
        who = np.repeat(np.arange(len(sizes)), sizes)
        x = np.random.default_rng(seed).normal(size=len(who))
        contrary = np.array(sizes)[who] > 2
        return pl.DataFrame(
            {"who": who + 1000 * seed, "x": x, "y": np.where((x > 0) ^ contrary, "a", "b")}
        )

    policy = quick(customers([2] * 200, 0), "y", group="who")
    assert "no group counting for more than 2 rows" in policy.certificate.headline
    new = customers([2] * 200 + [200] * 3, 1)
    certificate, errors = policy.certify(new), (policy.decide(new)["decision"] != new["y"]).mean()
    assert certificate.estimate == pytest.approx(errors) and errors > 0.5
    assert certificate.upper > errors
    assert "3 groups here exceeded that limit" in str(certificate)


def test_a_fitted_part_of_a_pipeline_gets_the_caveat(loans):
    table = loans(200)
    fitted = LogisticRegression().fit(table.select("score").to_numpy(), table["risk"])
    pipeline = make_pipeline(
        make_column_transformer(("passthrough", ["score"])), FrozenEstimator(fitted)
    )
    assert "never saw" in str(mr.fit(table, "risk", candidates=[pipeline]).certificate)
