"""Tables whose classes were oversampled or undersampled before they came."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial import KDTree
from scipy.special import expit

import minrisk as mr
from minrisk.cli import main

COSTS = mr.CostMatrix({"approve": {"good": 0, "bad": 20}, "decline": {"good": 1, "bad": 0}})


def loans(n, seed=0, intercept=-4.1):
    """Simulated. By default 3% are bad."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    risk = np.where(rng.random(n) < expit(intercept + 1.2 * x), "bad", "good")
    return pl.DataFrame({"x": x, "z": z, "amount": rng.lognormal(7, 1, n), "risk": risk})


def lacking(table):
    bad = table.filter(risk="bad")
    return bad, len(table) - 2 * len(bad), np.random.default_rng(1)


def copied(table):
    bad, more, rng = lacking(table)
    return pl.concat([table, bad[rng.integers(len(bad), size=more)]])


def smote(table):
    bad, more, rng = lacking(table)
    X, first = bad.drop("risk").to_numpy(), rng.integers(len(bad), size=more)
    second = KDTree(X).query(X, 6)[1][first, rng.integers(1, 6, more)]
    made = X[first] + rng.random((more, 1)) * (X[second] - X[first])
    return pl.concat(
        [table, pl.DataFrame(made, table.columns[:3]).with_columns(risk=pl.lit("bad"))]
    )


def undersampled(n=12_000):
    bad = (table := loans(n)).filter(risk="bad")
    return pl.concat([bad, table.filter(risk="good")[: len(bad)]])


@pytest.mark.slow
@pytest.mark.parametrize("enlarged", [copied, smote])
@pytest.mark.some_cases(1)
def test_made_up_rows_are_left_out(quick, enlarged):
    table = enlarged(original := loans(2000))
    policy, plain = quick(table, "risk", COSTS), quick(original, "risk", COSTS)
    assert policy.certificate.bounds == plain.certificate.bounds and policy.rows == 2000
    assert "as after oversampling" in str(policy.certificate)
    assert any(f"left out {len(table) - 2000:,} rows of 'bad'" in note for note in policy.notes)
    assert policy.certify(table) == policy.certificate
    assert plain.certify(enlarged(loans(2000, 1))).bounds == plain.certify(loans(2000, 1)).bounds
    assert quick(table, "risk", COSTS, base_rate="as-is").rows == len(table)
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    assert quick(shuffled, "risk", COSTS, sample=1000).rows == approx(2000, abs=2)


@pytest.mark.slow
@pytest.mark.slow
def test_a_part_of_an_interpolated_table_is_refused(quick):
    with pytest.raises(mr.InputError, match="many of the real ones are missing"):
        quick(smote(loans(2000)).sample(fraction=0.75, seed=0), "risk", COSTS)


@pytest.mark.slow
@pytest.mark.parametrize("enlarged", [copied, smote])
def test_a_few_made_up_rows_are_found_from_a_sample(quick, enlarged):
    table = enlarged(loans(20_000))[:21_200]
    assert quick(table, "risk", COSTS, sample=2500).rows == approx(20_000, abs=3)


@pytest.mark.parametrize("enlarged", [copied, smote])
def test_coarse_rows_added_at_the_end_are_left_out(quick, enlarged):
    def whole(table):
        return table.with_columns(pl.col("x", "z", "amount").floor())

    original = whole(loans(1500).with_columns(pl.col("x", "z") * 3, pl.col("amount").log() * 5))
    assert quick(whole(enlarged(original)), "risk", COSTS).rows == 1500


def test_real_rows_that_end_a_table_stay(quick):
    table = pl.concat([loans(1000, intercept=-2), loans(3000, 1).filter(risk="bad")])
    assert quick(table, "risk", COSTS).rows == len(table)


def test_a_class_drawn_anew_gets_back_its_share(quick):
    bad, more, rng = lacking(table := loans(4000, intercept=-0.8))
    drawn = bad[rng.integers(len(bad), size=len(bad) + more)]
    policy = quick(pl.concat([table.filter(risk="good"), drawn]), "risk", COSTS)
    assert drawn.n_unique() < 0.9 * len(bad)
    assert dict(policy.certificate.class_shares)["bad"] == approx(len(bad) / 4000, rel=0.02)


@pytest.mark.slow
def test_rows_that_are_alike_by_nature_stay(quick):
    table = loans(1500, intercept=-1)
    coarse = table.with_columns(pl.col("x", "z").round(0), amount=pl.col("amount").log().round(0))
    often = pl.concat([table, table.filter(risk="bad")[[0] * 200]]).sort("amount")
    drained = table.with_columns(
        z=pl.when(risk="bad").then(pl.col("amount")).otherwise("z"), x=pl.col("x") > 0
    )
    for each in coarse, often, drained:
        assert quick(each, "risk", COSTS).rows == len(each)


@pytest.mark.slow
def test_two_classes_of_one_size_need_a_word(quick):
    table = undersampled()
    with pytest.raises(mr.InputError, match=r"exactly \d+ rows each.*--base-rate 'bad=0.03'"):
        quick(table, "risk", COSTS)
    with pytest.raises(mr.InputError, match="exactly"):
        quick(table, "risk", COSTS, sample=200)
    with pytest.raises(mr.InputError, match="exactly"):
        quick(loans(1000, 1), "risk", COSTS).certify(table)
    assert "50% 'bad', 50% 'good'" in str(quick(table, "risk").certificate)  # equal costs
    assert quick(table, "risk", COSTS, base_rate="as-is").certify(table).estimate > 0.3
    assert quick(undersampled(3000), "risk", COSTS).rows < 500


@pytest.mark.slow
def test_a_base_rate_corrects_the_chances_and_the_bound(quick, held_back, tmp_path):
    table = undersampled()
    policy = quick(table, "risk", COSTS, base_rate={"bad": 0.03})
    rows = policy.decide(table)
    p = quick(table, "risk", COSTS, base_rate="as-is").decide(table)["p_bad"].to_numpy()
    share = (table.filter(~held_back(policy))["risk"] == "bad").mean()
    odds = p / (1 - p) * (0.03 / share) / (0.97 / (1 - share))
    assert rows["p_bad"].to_numpy() == approx(odds / (1 + odds), rel=1e-4)

    estimate = upper = 0
    for risk, wrong, cost in ("bad", "approve", 0.03 * 20), ("good", "decline", 0.97):
        errors = rows.filter(held_back(policy)).filter(risk=risk)["decision"] == wrong
        estimate += cost * errors.mean()
        upper += cost * stats.beta.ppf(0.975, errors.sum() + 1, len(errors) - errors.sum())
    assert (policy.certificate.estimate, policy.certificate.upper) == approx((estimate, upper))
    assert "97% 'good', 3% 'bad', by the base rate" in str(policy.certificate)
    assert policy.leaderboard.shipped.cv_loss == approx(estimate, rel=0.25)

    with pytest.raises(mr.InputError, match="one of them has no rows"):
        policy.certify(loans(300, 1).filter(risk="good"))
    policy.save(tmp_path / "m")
    assert mr.load(tmp_path / "m").certify(table) == policy.certificate


@pytest.mark.slow
def test_a_scope_under_a_base_rate_is_of_the_true_mix(quick):
    costs = {"approve": {"good": 0, "bad": "amount"}, "decline": {"good": "amount/20", "bad": 0}}
    table = loans(100_000, 1)
    policy = quick(
        undersampled(), "risk", costs, base_rate={"bad": (table["risk"] == "bad").mean()}
    )
    scope = policy.certify(
        table.filter((pl.col("risk") == "bad") | (pl.int_range(100_000) < 9000))
    ).scopes[0]
    rows = policy.decide(table.filter(pl.col("amount") <= scope.up_to))
    truth = policy.loss(rows["decision"].to_numpy(), rows["risk"].to_numpy(), rows).mean()
    assert scope.estimate == approx(truth, rel=0.04) and truth < scope.upper < 1.2 * truth


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        ({"bad": 3}, "between 0 and 1"),
        ("0.03", "such as bad=0.03; not '0.03'"),
        ("bad", "such as bad=0.03"),
        ({"bda": 0.03}, "nearest: 'bad'"),
        ({"bad": 0.03, "good": 0.9}, "add up to 0.93"),
    ],
)
def test_a_bad_base_rate_is_named(quick, rate, message):
    with pytest.raises(mr.InputError, match=message):
        quick(loans(400, intercept=-1), "risk", base_rate=rate)


def test_the_command_takes_a_base_rate(tmp_path, capsys):
    undersampled().write_csv(data := tmp_path / "t.csv")
    fit = ["fit", "--base-rate", "bad=0.03", str(data), "--target", "risk", "--model", "logistic"]
    assert main([*fit, "--candidates", "logistic"]) == 0
    assert "as the base rate says" in " ".join(capsys.readouterr().out.split())
