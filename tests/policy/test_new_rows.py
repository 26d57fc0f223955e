"""Tables that differ from the fitted one, and what the user is told of them."""

import logging
from dataclasses import replace

import polars as pl
import pytest

import minrisk as mr
from minrisk.training.leaderboard import Entry, Leaderboard

BY_AMOUNT = {"approve": {"good": 0, "bad": "0.6*Amount"}, "decline": {"good": 100, "bad": 0}}


@pytest.fixture(scope="module")
def policy(quick, loans):
    return quick(loans(400), "risk")


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (pl.col("score") * 1000, "'score': lies far outside"),
        (pl.col("amount") / 1000, "'amount': every value is under"),
        (pl.lit(None).alias("score"), "'score': empty in 100 rows"),
        (pl.when(pl.col("score") > 1).then("region").alias("region"), "'region': empty in"),
        (pl.when(pl.col("score") < 1).then("region").alias("region"), None),
        (pl.col("amount") * 1.5, None),
    ],
)
def test_decide_notes_a_changed_column(policy, loans, caplog, change, note):
    policy.decide(loans(100, 1).with_columns(change))
    said = [r.getMessage() for r in caplog.records if r.levelno == logging.WARNING]
    assert [note in line for line in said] == ([True] if note else [])


@pytest.mark.slow
def test_names_match_by_case_if_only_one_does(policy, quick, loans):
    new = loans(100, 1)
    titled = new.rename(str.title)
    assert policy.decide(titled)["p_bad"].equals(policy.decide(new)["p_bad"])
    assert policy.certify(titled, BY_AMOUNT) == policy.certify(new, BY_AMOUNT)
    with pytest.raises(mr.InputError, match="no column 'score'"):
        policy.decide(titled.with_columns(SCORE=0))
    both = quick(new.with_columns(Score=pl.col("amount").log()), "risk")
    with pytest.raises(mr.InputError, match="no column 'Score'"):
        both.decide(new)
    coded = new.with_columns(pl.col("risk").eq("bad").cast(int))
    with pytest.raises(mr.InputError, match="read the target"):
        quick(coded, "risk", {"go": {0: "RISK", 1: 1}})


def test_records_and_batches(policy, loans):
    new = loans(5, 1)
    assert policy.decide(new.to_dicts()).equals(policy.decide(new))
    pytest.importorskip("pyarrow")
    batch = new.to_arrow().to_batches()[0]
    assert policy.decide(batch)["p_bad"].to_pylist() == policy.decide(new)["p_bad"].to_list()


@pytest.mark.parametrize("name", ["^s.*$", "*"])
def test_a_name_that_is_a_pattern_is_refused(loans, tmp_path, name):
    frame = pl.DataFrame({name: [1, 2], "risk": ["a", "b"]})
    frame.write_parquet(tmp_path / "t.parquet")
    for data in frame, frame.lazy(), tmp_path / "t.parquet":
        with pytest.raises(mr.InputError, match="rename it"):
            mr.fit(data, "risk")


@pytest.mark.slow
def test_costs_of_zero_and_one_fit_a_boolean_target(quick, loans, costs):
    table = loans(200)
    truth = table.with_columns(pl.col("risk") == "bad")
    keyed = {"approve": {0: 0, 1: 5}, "decline": {0: 1, 1: 0}}
    ours, theirs = quick(truth, "risk", keyed).certificate, quick(table, "risk", costs).certificate
    assert (ours.cost, ours.saving) == (theirs.cost, theirs.saving)


def test_save_replaces_only_a_model(policy, loans, tmp_path):
    for name in "loans.csv", "loans":
        loans(9).write_csv(tmp_path / name)
        with pytest.raises(mr.InputError, match="not a model file"):
            policy.save(tmp_path / name)
        assert pl.read_csv(tmp_path / name).equals(loans(9))
    for _ in range(2):
        policy.save(tmp_path / "model")


def test_errors_say_what_to_do(quick, loans):
    table = loans(100)
    with pytest.raises(mr.InputError, match=r"CostMatrix\.read"):
        quick(table, "risk", "costs.csv")
    with pytest.raises(mr.InputError, match="no commas"):
        quick(table, "risk", ignore="score,region")
    table[6, "amount"] = None
    with pytest.raises(mr.InputError, match=r"row 7: .* fill in the cell"):
        quick(table, "risk", BY_AMOUNT)


def test_certify_says_when_the_stored_bound_is_exceeded(policy, loans, costs):
    new = loans(200, 1)
    turned = new.with_columns(-pl.col("score"))
    assert "exceeds the bound" in str(policy.certify(turned))
    assert "exceeds the bound" not in str(policy.certify(new))
    assert "exceeds the bound" not in str(policy.certify(turned, costs))


def test_the_certificate_reads_and_words_its_list_of_bounds(policy):
    cost, saving, *_ = policy.certificate.bounds
    cost = replace(cost, estimate=0.125, upper=0.2)
    certificate = replace(policy.certificate, bounds=(cost, saving))
    assert (certificate.estimate, certificate.upper, certificate.saving.lower) == (
        0.125,
        0.2,
        saving.lower,
    )
    assert "12.5% of those decisions were wrong, and the bound is 20% wrong" in str(certificate)
    capped = replace(certificate, bounds=(replace(cost, cap=5.0), replace(saving, cap=9.0)))
    assert "No row exceeded the cap. Nothing" in str(capped)
    assert "both costs capped at 9" in str(capped)


@pytest.mark.parametrize(("cost", "why"), [(0.95, "within the"), (0.5, "--model lda"), (1.2, None)])
def test_why_the_stack_ships(cost, why):
    board = Leaderboard((Entry("lda", "", cost, 0.1, 1, 1),), Entry("stack", "", 1.0, 0.1, 1, 1))
    assert why in board.why_stack if why else board.why_stack is None
