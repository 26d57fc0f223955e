import numpy as np
import polars as pl
import pytest
from scipy import stats

import minrisk as mr
from minrisk.bounds import lower_bound, upper_bound

BY_AMOUNT = mr.CostMatrix(
    {
        "approve": {"good": "-0.1*amount", "bad": "0.6*amount"},
        "decline": {"good": 0, "bad": 0},
        "review": {"good": "20 - 0.1*amount", "bad": 20},
    }
)


def realised(policy, table, loss):
    decided = policy.decide(table, loss)
    return loss(decided["decision"].to_numpy(), table[policy.target.name].to_numpy(), table)


@pytest.mark.slow
def test_it_is_the_bound_on_the_saved_models_held_back_decisions(held_back, loans, costs, tmp_path):
    table = loans(400)
    mr.fit(table, "risk", costs, effort="low").save(tmp_path / "m")
    policy = mr.load(tmp_path / "m")
    held = table.filter(held_back(policy))
    losses, certificate = realised(policy, held, costs), policy.certificate
    assert (certificate.rows, certificate.cap, certificate.method) == (100, None, "gaffke")
    assert certificate.estimate == pytest.approx(losses.mean())
    assert certificate.upper == pytest.approx(upper_bound(losses, 0, 5))
    assert certificate.hoeffding_upper == pytest.approx(
        losses.mean() + 5 * np.sqrt(np.log(20) / 200)
    )
    assert policy.certify(table) == certificate


@pytest.mark.slow
def test_held_back_rows_take_no_part_in_the_model(held_back, loans, costs):
    table = loans(200)
    first = mr.fit(table, "risk", costs, effort="low")
    other = loans(200, seed=1).with_columns(pl.col("score") * 100, region=pl.lit("east"))
    held = pl.Series(held_back(first))
    changed = pl.DataFrame([other[name].zip_with(held, table[name]) for name in table.columns])
    second = mr.fit(changed, "risk", costs, effort="low")
    assert first.decide(table).equals(second.decide(table))
    assert first.leaderboard == second.leaderboard


def test_zero_one_gives_clopper_pearson(loans, quick):
    certificate = quick(loans(400), "risk").certificate
    errors = round(certificate.estimate * 100)
    assert certificate.upper == pytest.approx(stats.beta.ppf(0.95, errors + 1, 100 - errors))


def test_an_unbounded_loss_is_capped_and_says_so(sales, quick):
    policy = quick(sales(400), "y")
    new = sales(300, 1).with_columns(pl.col("y") + 100 * (pl.int_range(300) < 2))
    losses, certificate = realised(policy, new, mr.Squared()), policy.certify(new)
    assert certificate.cap == policy.certificate.cap
    assert certificate.rows_over_cap == np.sum(losses > certificate.cap) >= 2
    assert certificate.uncapped_estimate == pytest.approx(losses.mean())
    assert certificate.estimate == pytest.approx(np.minimum(losses, certificate.cap).mean())
    assert "exceeded the cap" in str(certificate)
    with pytest.raises(mr.InputError, match="--cap"):
        certificate.proves(1000)
    assert policy.certify(new, cap=10).proves(2)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["absolute", "under=4,over=1", "under=1,over=30", "squared"])
def test_a_new_loss_gets_a_cap_no_less_than_its_own_fit_would(sales, quick, loss):
    table = sales(400)
    later = quick(table, "y", "under=2,over=1").certify(table, loss)
    own = quick(table, "y", loss).certificate
    assert later.estimate == pytest.approx(own.estimate, rel=0.02)
    assert own.cap * (1 - 1e-9) <= later.cap < 2 * own.cap


@pytest.mark.slow
def test_costs_that_read_the_row_are_capped_from_the_fitting_rows(loans, costs, quick):
    table = loans(800)
    for certificate in (
        quick(table, "risk", BY_AMOUNT).certificate,
        quick(table, "risk", costs).certify(table, BY_AMOUNT),
    ):
        assert certificate.floor < certificate.estimate < certificate.upper < 0 < certificate.cap
    with pytest.raises(mr.InputError, match="--cap"):
        quick(table, "risk", ignore="amount").certify(table, BY_AMOUNT)


@pytest.mark.slow
def test_a_baseline_is_a_rival_row_by_row_and_never_an_input(held_back, loans, costs, quick):
    table = loans(1200).with_columns(
        today=pl.when(pl.col("score") > -1).then(pl.lit("Approve")).otherwise(pl.lit("decline"))
    )
    policy = quick(table, "risk", costs, baseline="today")
    held = table.filter(held_back(policy))
    saved = costs(held["today"].to_numpy(), held["risk"].to_numpy()) - realised(policy, held, costs)
    saving = policy.certificate.saving
    assert "today" not in policy.columns
    assert saving.estimate == pytest.approx(saved.mean())
    assert saving.lower == pytest.approx(lower_bound(saved, -5, 5))
    assert saving.proven
    assert policy.certify(loans(300, 1)).saving.action == "decline"


@pytest.mark.slow
def test_an_unproven_saving_says_how_many_rows_would_prove_it(loans, costs, quick):
    policy = quick(loans(2000), "risk", costs)
    few = loans(40, 3)
    saving = policy.certify(few).saving
    assert saving.estimate > 0 > saving.lower
    times = saving.rows_needed / 40
    saved = (few["risk"] == "good").to_numpy() - realised(policy, few, costs)
    assert lower_bound(np.tile(saved, int(np.ceil(times))), -5, 5) > 0
    assert lower_bound(np.tile(saved, int(times)), -5, 5) <= 0


@pytest.mark.slow
def test_unlabelled_rows_are_counted_and_bounded_at_their_worst(held_back, loans, costs, quick):
    table = loans(800).with_columns(risk=pl.when(pl.int_range(800) % 4 > 0).then("risk"))
    policy = quick(table, "risk", costs)
    certificate, held = policy.certificate, table.filter(held_back(policy))
    approve = policy.decide(held)["decision"] == "approve"
    worst = held["risk"].fill_null(pl.Series(np.where(approve, "bad", "good")))
    losses = realised(policy, held.with_columns(risk=worst), costs)
    assert (certificate.unlabelled_rows, certificate.rows) == (200, held["risk"].count())
    assert certificate.worst_case_upper == pytest.approx(upper_bound(losses, 0, 5))
    assert "only rows like the labelled ones" in str(certificate)
    assert policy.certify(table) == certificate


@pytest.mark.parametrize("declined_have_none", [True, False])
def test_no_saving_when_labels_follow_the_baseline(loans, costs, quick, declined_have_none):
    approved = pl.col("score") > -0.5
    table = loans(800).with_columns(
        today=pl.when(approved).then(pl.lit("approve")).otherwise(pl.lit("decline")),
        risk=pl.when(approved if declined_have_none else pl.int_range(800) % 4 > 0).then("risk"),
    )
    certificate = quick(table, "risk", costs, baseline="today").certificate
    assert (certificate.saving is None) == declined_have_none
    assert ("No saving is given" in str(certificate)) == declined_have_none


@pytest.mark.slow
def test_too_few_rows_are_all_fitted_with_a_reason(loans):
    policy = mr.fit(loans(30), "risk", effort="low")
    assert (policy.certificate, policy.fitted_rows) == (None, 30)
    assert "too few rows" in policy.why_no_certificate
    assert policy.certify(loans(100, 1)).rows == 100


@pytest.mark.slow
def test_a_function_as_the_loss_gives_the_closed_forms_certificate(sales, quick, tmp_path):
    table = sales(200)
    policy = quick(table, "y", lambda g, a: np.maximum(4 * (a - g), g - a))
    exact = quick(table, "y", "under=4,over=1")
    assert policy.certificate.upper == pytest.approx(exact.certificate.upper, rel=1e-4)
    policy.save(tmp_path / "m")
    with pytest.raises(mr.InputError, match="pass a loss"):
        mr.load(tmp_path / "m").decide(table)
    assert mr.load(tmp_path / "m").decide(table, "under=4,over=1").equals(exact.decide(table))
