"""Fitting to the scores of a model from elsewhere."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit, rel_entr, softmax
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import minrisk as mr
from minrisk.cli import main

pytestmark = pytest.mark.slow

FORMS = {
    "certain": lambda z: expit(3 * z + 1).round(2),
    "points": lambda z: np.round(600 - 29 * z),
    "rank": lambda z: np.argsort(np.argsort(z)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_score_is_calibrated_as_well_as_by_its_peers_and_keeps_its_order(form):
    rng = np.random.default_rng(0)
    z = rng.normal(-1, 1.5, 1000)
    s, y = FORMS[form](z), 1 * (rng.random(1000) < expit(z))
    table = {"id": s, "other": z, "y": y}
    policy = mr.fit(table, "y", scores="id", holdout=0, independent=True)
    ours, x = policy.predict_dist({"id": s}).pdf(1), ((s - s.mean()) / s.std())[:, None]
    platt = LogisticRegression(C=1e4).fit(x, y).predict_proba(x)[:, 1]
    steps = IsotonicRegression(y_min=1e-3, y_max=0.999, increasing="auto").fit_transform(s, y)
    own, *peers = (
        np.mean(rel_entr(expit(z), p) + rel_entr(expit(-z), 1 - p)) for p in (ours, platt, steps)
    )
    assert own < min(peers) + 0.002
    grid = np.linspace(s.min() - np.ptp(s), s.max() + np.ptp(s), 500)
    rises = np.diff(policy.predict_dist({"id": grid}).pdf(1)) * (-1 if form == "points" else 1)
    assert rises.min() >= -1e-12


def test_the_rows_say_which_column_is_which_class(caplog):
    rng = np.random.default_rng(0)
    z = 1.5 * rng.normal(size=(400, 3))
    truth, sure = softmax(z, axis=1), softmax(2 * z, axis=1)
    y = np.array(["a", "b", "c"])[(rng.random((400, 1)) > truth.cumsum(axis=1)).sum(axis=1)]
    scores = {"u": sure[:, 2], "v": sure[:, 0], "w": sure[:, 1]}
    policy = mr.fit(scores | {"y": y}, "y", scores=list(scores), holdout=0, independent=True)
    found = np.column_stack([policy.predict_dist(scores).pdf(label) for label in "abc"])
    assert rel_entr(truth, found).sum(axis=1).mean() < 0.025
    assert any("'u' for 'c'" in note for note in policy.notes)
    assert policy.decide(scores)["caution"].null_count() == 400
    assert [record for record in caplog.records if record.levelname == "WARNING"] == []


@pytest.mark.long
def test_a_predicted_number_gets_its_bias_and_its_errors_learned():
    rng = np.random.default_rng(0)
    guess = rng.uniform(10, 20, 400)
    table = {"guess": guess, "y": 2 * guess + 1 + rng.normal(size=400)}
    options = {"scores": "guess", "effort": "low", "independent": True}
    policy = mr.fit(table, "y", "under=9,over=1", **options)
    decided = policy.decide({"guess": [12.0, 18.0]})["decision"]
    np.testing.assert_allclose(decided, np.array([25, 37]) + 1.2816, atol=0.4)


def banded(table):
    """With a score of five values, sorted by it, so that on its own many rows look alike."""
    return table.with_columns(band=(-table["score"]).round().clip(-2, 2)).sort("band")


@pytest.fixture(scope="module")
def coarse(loans, costs):
    return mr.fit(banded(loans(600)), "risk", costs, scores="band")


def test_a_coarse_score_makes_no_rows_copies_or_fitted(coarse, loans):
    assert (coarse.certificate.guarantee, coarse.design.grouped) == (True, False)
    assert "only if the model behind 'band' never saw" in str(coarse.certificate)
    old, new = banded(loans(600)), banded(loans(700, 1))
    assert (coarse.certify(new).rows, coarse.certify(new).groups) == (700, None)
    mixed = pl.concat([old, new]).sample(fraction=1, shuffle=True, seed=0)
    assert coarse.certify(mixed).rows == 700 + coarse.certificate.rows
    assert coarse.certify(new.select("band", "risk")).estimate == coarse.certify(new).estimate


@pytest.mark.parametrize("columns", [pl.all(), ["band", "risk"]], ids=["whole", "scores"])
def test_a_watch_counts_every_new_row(coarse, loans, tmp_path, columns):
    for seed in (1, 2):
        batch = banded(loans(200, seed)).select(columns).sample(fraction=1, shuffle=True, seed=0)
        verdict = mr.watch(coarse, batch, tmp_path / "state")
    assert verdict.rows == 400


def test_groups_are_found_in_the_other_columns():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(100), 4)
    z = rng.normal(size=400)
    y = 1 * (rng.random(400) < expit(z + 4 * rng.normal(size=100)[who]))
    policy = mr.fit({"patient_id": who, "p": expit(z), "y": y}, "y", scores="p", effort="low")
    assert (policy.design.groups, policy.encoder.inputs) == (("patient_id",), ("p",))


def test_the_command_saves_a_model_that_needs_only_the_score(loans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, chance = loans(400, truth=True)
    table.with_columns(p=expit(2 * logit(chance))).write_csv("scored.csv")
    assert main(["fit", "scored.csv", "--target", "risk", "--scores", "p", "-o", "model"]) == 0
    decided = mr.load("model").decide({"p": [0.0, 1.0, None]})
    assert decided["decision"].to_list()[:2] == ["good", "bad"]
    assert decided["caution"].to_list() == [None, None, "missing 'p'"]


def test_a_missing_score_gets_a_caution_though_its_meaning_was_learned(loans):
    table = loans(400)
    lost = pl.Series(np.arange(400) % 2 == 0) & (table["risk"] == "bad")
    table = table.with_columns(score=pl.when(~lost).then("score"))
    policy = mr.fit(table, "risk", scores="score", independent=True, effort="low")
    decided = policy.decide({"score": [None, 0.0]})
    assert decided["caution"].to_list() == ["missing 'score'", None]
    assert decided["p_bad"][0] > 0.85


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scores": "nope"}, "no column 'nope'"),
        ({"scores": "region"}, "is no score"),
        ({"scores": "risk"}, "another role"),
        ({"scores": "flat"}, "is the same"),
        ({"scores": "score", "monotone": "amount=up"}, "only the scores are inputs"),
        ({"scores": "score", "action": "region"}, "can't go with --action"),
    ],
)
def test_bad_scores_are_refused(loans, options, cause):
    with pytest.raises(mr.InputError, match=cause):
        mr.fit(loans(100).with_columns(flat=0.5), "risk", independent=True, **options)
