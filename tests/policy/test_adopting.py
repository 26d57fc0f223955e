"""An adopted estimator keeps its classes, its columns' types and its answers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import minrisk as mr

pytestmark = pytest.mark.slow


def scores(n=300, seed=0):
    """Evenly spaced scores, and a target that is bad above a half, with one in 20 flipped."""
    rng = np.random.default_rng(seed)
    s = rng.permutation((np.arange(n) + 0.5) / n)
    return s, np.where((s > 0.5) ^ (rng.permutation(n) < n / 20), "bad", "good")


def lightgbm():
    return LGBMClassifier(n_estimators=30, min_data_per_group=5, n_jobs=1, verbose=-1)


def forms(frame, path):
    frame.to_csv(path, index=False)
    return {"frame": frame, "file": path, "read": pd.read_csv(path), "polars": pl.read_csv(path)}


@pytest.mark.parametrize("kept", [["a", "b"], ["a"]])
def test_a_class_that_the_rows_lack_keeps_its_probability_and_its_cost(kept):
    s, _ = scores()
    frame = pd.DataFrame({"s": s, "y": np.array(["a", "b", "c"])[(3 * s).astype(int)]})
    fitted = LogisticRegression(C=30).fit(frame[["s"]][:150], frame["y"][:150])
    costs = mr.CostMatrix({"go": {"a": 0, "b": 0, "c": 9}, "stop": {"a": 1, "b": 1, "c": 0}})
    policy = mr.adopt(fitted, frame[150:].query("y in @kept"), "y", costs)
    decided, chance = policy.decide(frame), fitted.predict_proba(frame[["s"]])[:, 2]
    np.testing.assert_allclose(decided["p_c"], chance, atol=1e-6)
    assert list(decided["decision"] == "stop") == list(chance > 0.1)


def encoded(*steps):
    columns = make_column_transformer((make_pipeline(*steps, OneHotEncoder()), ["code"]))
    return make_pipeline(columns, LogisticRegression(C=10))


CODES = [24, 3, 17, 10]
TYPED = {
    "category": (lightgbm, lambda k: pd.Categorical(np.take(CODES, k))),
    "ordered": (lightgbm, lambda k: pd.Categorical.from_codes(k, CODES, ordered=True)),
    "category of text": (lightgbm, lambda k: pd.Categorical(np.take(["07", "1", "b", "a"], k))),
    "histogram": (
        lambda: HistGradientBoostingClassifier(max_iter=20),
        lambda k: pd.Categorical(np.take(["24", "3", "17", "10"], k)),
    ),
    "digits": (encoded, lambda k: np.take(["024", "003", "017", "010"], k)),
    "truths": (encoded, lambda k: k > 1),
    "gaps": (
        lambda: encoded(SimpleImputer(strategy="constant")),
        lambda k: pd.Series(np.take(["a", "b", "c", "d"], k)).where(k != 3),
    ),
}


@pytest.mark.parametrize("adopted_from", ["frame", "file"])
@pytest.mark.parametrize("case", TYPED)
def test_rows_in_any_form_get_the_estimators_own_decisions(case, adopted_from, tmp_path):
    (make, column), (s, y) = TYPED[case], scores()
    other = np.random.default_rng(1).choice(CODES, 300)
    frame = pd.DataFrame({"other": other, "code": column((4 * s).astype(int)), "y": y})
    fitted = make().fit(frame[:150].drop(columns="y"), y[:150])
    rows = forms(frame[150:], tmp_path / "rows.csv")
    policy = mr.adopt(fitted, rows[adopted_from], "y", independent=True)
    own = fitted.predict(frame[150:].drop(columns="y")).tolist()
    for data in rows.values():
        assert list(policy.decide(data)["decision"]) == own
    first = frame[150:151].to_dict("records")
    assert list(pickle.loads(pickle.dumps(policy)).decide(first)["decision"]) == own[:1]


def test_a_pipeline_that_needs_pandas_and_dates_gets_them_from_a_file(tmp_path):
    s, y = scores()
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta((24 * s).astype(int), "h")
    frame = pd.DataFrame({"when": when, "y": y})
    hour = FunctionTransformer(lambda X: X["when"].dt.hour.to_frame())
    fitted = make_pipeline(hour, LogisticRegression()).fit(frame[["when"]][:150], y[:150])
    rows = forms(frame[150:], tmp_path / "rows.csv")
    for source in "frame", "file":
        decided = mr.adopt(fitted, rows[source], "y", independent=True).decide(rows["file"])
        assert list(decided["decision"]) == fitted.predict(frame[150:]).tolist()


def test_a_name_with_a_space_is_found():
    s, y = scores()
    frame = pd.DataFrame({"my score": s, "y": y})
    fitted = lightgbm().fit(frame[["my score"]][:150], y[:150])
    decided = mr.adopt(fitted, frame[150:], "y").decide(frame)
    assert list(decided["decision"]) == fitted.predict(frame[["my score"]]).tolist()


def defaults(n, seed):
    """22% are positive."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": (rng.random(n) < expit(x - 1.5)).astype(int)})


@pytest.mark.parametrize(("how", "rows", "within"), [("class", 150, 0.1), ("row", 3000, 0.03)])
def test_the_probabilities_of_a_weighted_fit_are_put_right(how, rows, within):
    old, new = defaults(1000, 0), defaults(rows, 1)
    fitted = LogisticRegression(class_weight="balanced" if how == "class" else None)
    fitted.fit(old[["x"]], old["y"], 1 + 2.5 * old["y"] if how == "row" else None)
    assert fitted.predict_proba(new[["x"]])[:, 1].mean() > 0.4
    policy = mr.adopt(fitted, new, "y")
    assert policy.decide(new)["p_1"].mean() == pytest.approx(0.22, abs=within)
    assert any("recalibrated" in note for note in policy.notes)


def test_the_rows_of_the_certificate_take_no_part_in_recalibrating(held_back):
    old, new = defaults(1000, 0), defaults(600, 1)
    fitted = LogisticRegression(class_weight="balanced").fit(old[["x"]], old["y"])
    policy = mr.adopt(fitted, new, "y")
    other = mr.adopt(fitted, new.assign(y=np.where(held_back(policy), 1, new["y"])), "y")
    assert other.decide(new[["x"]]).equals(policy.decide(new[["x"]]))


def test_a_biased_regressor_is_put_right(sales):
    old, new = sales(300), sales(800, 1)
    fitted = LinearRegression().fit(old.drop("y"), old["y"] + 2)
    decided = mr.adopt(fitted, new, "y").decide(new)
    assert (decided["mean"] - new["y"]).mean() == pytest.approx(0, abs=0.2)


def notes(n=300):
    s, y = scores(n)
    words = np.random.default_rng(2).integers(10**6, size=n)
    text = [
        f"{'late' if a > 0.5 else 'paid'} again, ref {b}" for a, b in zip(s, words, strict=True)
    ]
    return pd.DataFrame({"the note": text, "noise": np.sin(words), "y": y})


def reading_text():
    columns = make_column_transformer(
        (TfidfVectorizer(), "the note"),
        (StandardScaler(), make_column_selector(dtype_include="number")),
    )
    return make_pipeline(columns, LogisticRegression())


PIPELINES = {
    "plain": reading_text(),
    "search": GridSearchCV(reading_text(), {"logisticregression__C": [1, 10]}, cv=2),
    "nested": CalibratedClassifierCV(make_pipeline(reading_text()), cv=2),
    "function": make_pipeline(
        FunctionTransformer(lambda X: X["the note"]), TfidfVectorizer(), LogisticRegression()
    ),
    "text alone": make_pipeline(TfidfVectorizer(), LogisticRegression()),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_gets_the_columns_that_it_asks_for(name, tmp_path):
    frame = notes()
    frame.loc[:3, "the note"] = ""
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    policy = mr.fit(path, "y", candidates={"mine": PIPELINES[name]}, model="mine")
    assert policy.certificate.estimate < 0.15
    assert policy.decide(frame)["decision"].tolist() == policy.decide(path)["decision"].to_list()


def test_an_estimator_of_text_alone_is_certified_on_new_rows():
    frame = notes(600).drop(columns="noise")
    fitted = make_pipeline(TfidfVectorizer(), LogisticRegression())
    fitted.fit(frame["the note"][:150], frame["y"][:150])
    policy = mr.adopt(fitted, frame[150:400], "y")
    assert policy.certificate.upper < 0.15
    assert policy.certify(frame[400:]).rows == 200


def test_a_function_of_numbers_still_gets_numbers(loans):
    mine = make_pipeline(FunctionTransformer(np.tanh), LogisticRegression())
    assert mr.fit(loans(300), "risk", candidates={"mine": mine}).leaderboard["mine"].weight > 0.5
