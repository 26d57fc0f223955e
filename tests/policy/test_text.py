import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import minrisk as mr
from minrisk.tables.ngrams import Vocabulary
from minrisk.training.sparse_ridge import _PENALTIES, SparseRidge

FILLER = [
    "the",
    "we",
    "it",
    "was",
    "and",
    "parcel",
    "order",
    "came",
    "today",
    "shop",
    "after",
    "week",
    "box",
    "called",
    "they",
]
RANKS = {"Trainee": 0, "Junior": 2, "Senior": 6, "Chief": 10}
TRADES = {"Welder": 1, "Nurse": 2, "Analyst": 4, "Surveyor": 3, "Driver": 0, "Chemist": 5}
PLACES = ["Harbour", "Airport", "Library", "Museum", "Hospital", "Prison"]
LINE = {"candidates": ["bayesian-linear"]}


def messages(n, seed=0, words=("broken", "lovely"), gap=" "):
    """Simulated. One word tells the label, but for one row in 20."""
    rng = np.random.default_rng(seed)
    bad = rng.random(n) < 0.3
    said = np.where(bad != (rng.random(n) < 0.05), *words)
    texts = [gap.join(rng.permutation([*rng.choice(FILLER, 7), word])) for word in said]
    return pl.DataFrame({"note": texts, "label": np.where(bad, "bad", "good")})


def jobs(n, seed=0):
    """Simulated pay, with noise of deviation 1, for 144 titles whose words tell it."""
    rng = np.random.default_rng(seed)
    rank, trade, place = (rng.choice(list(each), n) for each in (RANKS, TRADES, PLACES))
    pay = [RANKS[a] + TRADES[b] for a, b in zip(rank, trade, strict=True)] + rng.normal(size=n)
    titles = [" ".join(words) for words in zip(rank, trade, place, strict=True)]
    return pl.DataFrame({"title": titles, "pay": pay})


def test_the_sparse_ridge_is_scikit_learns():
    rng = np.random.default_rng(0)
    X = sparse.random_array((40, 25), density=0.3, random_state=rng, format="csr")
    codes, folds, w = rng.integers(40, size=200), np.arange(200) % 4, rng.uniform(1, 2, 200)
    rows = X.toarray()[codes]
    y = 5 + rows @ rng.normal(size=25) + rng.normal(size=200)

    def scores(penalty):
        found = np.empty(200)
        for k in range(4):
            peer = Ridge(penalty).fit(rows[folds != k], y[folds != k], w[folds != k])
            found[folds == k] = peer.predict(rows[folds == k])
        return found

    best = min(_PENALTIES, key=lambda penalty: w @ (y - scores(penalty)) ** 2)
    fit = SparseRidge.of(X, codes, y[:, None], w, folds)
    np.testing.assert_allclose(fit.scores[:, 0], scores(best), atol=0.05)
    whole = rows @ fit.weights[-1] + fit.offsets[-1]
    np.testing.assert_allclose(whole[:, 0], Ridge(best).fit(rows, y, w).predict(rows), atol=0.05)


@pytest.mark.parametrize("form", [{}, {"words": ("坏了", "很好"), "gap": ""}])
def test_text_is_learned_saved_and_certified(form, tmp_path):
    policy = mr.fit(messages(600, **form), "label", candidates=["logistic"], text="note")
    policy.save(tmp_path / "m.minrisk")
    new = messages(2000, 1, **form)
    new.write_csv(tmp_path / "new.csv")
    decided = mr.load(tmp_path / "m.minrisk").decide(tmp_path / "new.csv")
    assert decided["decision"].to_list() == policy.decide(new)["decision"].to_list()
    assert (decided["decision"] != new["label"]).mean() < 0.07 < 1.5 * policy.certificate.upper
    assert policy.certify(pl.concat([messages(600, **form), new])).rows == 150 + 2000


def test_an_empty_text_gets_the_base_rate_and_a_caution():
    policy = mr.fit(messages(600), "label", candidates=["logistic"])
    assert policy.columns == {"note": "text"}
    blank = pl.DataFrame({"note": [None, "the parcel was broken today"]})
    assert policy.decide(blank)["caution"].to_list() == ["missing 'note'", None]
    assert policy.predict_dist(blank).pdf("bad")[0] == pytest.approx(0.3, abs=0.08)


def test_no_gram_of_a_rare_word_is_kept():
    table = messages(600)
    table = table.with_columns(table["note"].scatter([3, 4], "the box was broken qzxjvkq"))
    (text,) = mr.fit(table, "label", candidates=["logistic"], holdout=0).encoder.texts
    own, usual = (Vocabulary.of([word], np.ones(1), 1).grams for word in ("qzxjvkq", ""))
    assert len(own) > 20 and np.isin(np.setdiff1d(own, usual), text.vocabulary.grams).sum() <= 3
    assert np.isin(Vocabulary.of(["broken"], np.ones(1), 1).grams, text.vocabulary.grams).sum() > 20


def test_text_that_tells_nothing_is_left_out(sales):
    table = sales(400).with_columns(messages(400)["note"])
    policy = mr.fit(table, "y", **LINE)
    assert policy.encoder.inputs == ("price", "other") and not policy.encoder.texts
    assert any("no link" in note for note in policy.notes)
    assert len(policy.decide(sales(5, 1))) == 5


def test_declared_text_is_kept_though_it_tells_only_with_another_column():
    rng = np.random.default_rng(0)
    words, x = rng.choice(["broken", "lovely"], 800), rng.normal(size=800)
    notes = [f"it was {word} {' '.join(rng.choice(FILLER, 3))}" for word in words]
    table = pl.DataFrame({"note": notes, "x": x, "y": (words == "broken") != (x > 0)})
    assert (
        mr.fit(table, "y", text="note", model="boosted-trees", effort="low").certificate.upper < 0.2
    )


def test_a_slip_is_read_as_its_category_with_a_caution():
    table = jobs(1000).with_columns(pl.col("title").str.replace(r" \w+$", ""))
    policy = mr.fit(table, "pay", independent=True, **LINE)
    decided = policy.decide({"title": ["Chief Chemist", "Cheif Chemist"]})
    assert decided["decision"][0] == decided["decision"][1]
    assert decided["caution"].to_list() == [None, "a corrected spelling in 'title'"]


@pytest.mark.parametrize("groups", [None, "none"])
def test_new_titles_and_spellings_land_near_their_kin(groups):
    table, new = jobs(1500), jobs(1500, 1)
    unseen = pl.col("title").str.contains("Senior.*Museum|Junior.*Prison")
    policy = mr.fit(table.filter(~unseen), "pay", groups=groups, **LINE)
    slips = new.with_columns(pl.col("title").str.replace("r", ""))
    for rows in (new.filter(~unseen), new.filter(unseen), slips):
        misses = policy.decide(rows)["decision"] - rows["pay"]
        assert (misses**2).mean() < 2.5 < table["pay"].var() / 6


def test_a_pooled_model_that_reads_names_decides_without_them():
    table = jobs(1500).with_columns(x=np.random.default_rng(2).normal(size=1500))
    policy = mr.fit(table, "pay", **LINE)
    assert policy.certificate.unit == "title" and policy.decider.pooled.encoder.texts
    decided = policy.decide({"x": [0.0]})
    assert decided["decision"][0] == pytest.approx(table["pay"].mean(), abs=1)


def test_every_level_of_a_long_list_of_codes_gets_its_shrunken_mean():
    rng = np.random.default_rng(0)
    effects, names = rng.normal(size=400), [f"{k:x}" for k in rng.permutation(400) * 7919 + 2**40]
    level = rng.integers(400, size=3200)
    y = effects[level] + rng.normal(size=3200)
    table = pl.DataFrame({"code": np.take(names, level), "y": y})
    policy = mr.fit(table, "y", holdout=0, independent=True, **LINE)
    best = np.bincount(level, y, 400) / (np.bincount(level, minlength=400) + 1)
    found = policy.predict_dist({"code": names}).mean()
    assert np.mean((found - effects) ** 2) < 1.3 * np.mean((best - effects) ** 2)
    assert policy.leaderboard.shipped.cv_loss > 1  # the noise, which no honest fold can beat


@pytest.mark.slow
def test_the_rows_of_a_large_table_get_scores_that_never_saw_them():
    table, new = messages(4000), messages(3000, 1)
    policy = mr.fit(table, "label", candidates=["logistic", "boosted-trees"], sample=1500)
    wrong = (policy.decide(new)["decision"] != new["label"]).mean()
    assert wrong < 0.065
    for name in "logistic", "boosted-trees":
        assert policy.leaderboard[name].cv_loss == pytest.approx(wrong, abs=0.02)
