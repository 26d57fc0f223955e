"""`fit` and the losses inside scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import minrisk as mr

TWO = {"approve": {"good": 0, "bad": "amount"}, "refuse": {"good": "0.2*amount", "bad": 0}}
THREE = TWO | {"review": {"good": 100, "bad": 100}}


def cheap(name="logistic"):
    return {"model": name, "candidates": [name], "options": {"independent": True}}


@pytest.fixture(scope="module")
def Xy(loans):
    frame = loans(300).to_pandas()
    frame.loc[::9, "region"] = None
    return frame.drop(columns="risk"), frame["risk"]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [mr.DecisionClassifier, mr.DecisionRegressor])
def test_the_default_estimators_conform(kind):
    assert {each["status"] for each in check_estimator(kind())} <= {"passed", "skipped"}


def test_the_classifier_is_fit_under_another_name(Xy):
    X, y = Xy
    model = pickle.loads(pickle.dumps(clone(mr.DecisionClassifier(THREE, **cheap())).fit(X, y)))
    options = {"model": "logistic", "candidates": ["logistic"], "independent": True}
    policy = mr.fit(X.assign(risk=y), "risk", THREE, **options)
    decided = policy.decide(X)
    assert model.certificate_.upper == policy.certificate.upper
    assert list(model.predict(X)) == list(decided["decision"])
    np.testing.assert_allclose(model.predict_proba(X), decided[["p_bad", "p_good"]])
    cost = mr.CostMatrix(THREE)(decided["decision"], y, X).mean()
    assert model.score(X, y) == pytest.approx(-cost)
    with pytest.warns(UserWarning, match="feature names"):
        assert list(model.predict(X.to_numpy())) == list(decided["decision"])


@pytest.mark.long
def test_a_search_tunes_the_regressor_in_a_pipeline(sales):
    table = sales(200)
    X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    pipeline = make_pipeline(StandardScaler(), mr.DecisionRegressor(**cheap("bayesian-linear")))
    grid = {"decisionregressor__loss": ["absolute", "under=9,over=1"]}
    search = GridSearchCV(pipeline, grid, scoring=mr.scorer("under=9,over=1"), cv=2).fit(X, y)
    assert search.best_params_ == {"decisionregressor__loss": "under=9,over=1"}
    assert np.mean(search.predict(X) > y) == pytest.approx(0.9, abs=0.06)


def test_the_scorer_costs_any_classifiers_decisions(Xy):
    X, y = Xy
    score = make_column_transformer((StandardScaler(), ["score"]))
    model = make_pipeline(score, LogisticRegression()).fit(X, y)
    p, amount, bad = model.predict_proba(X)[:, 0], X["amount"], y == "bad"
    taken = np.argmin([p * amount, (1 - p) * 0.2 * amount, 100 + 0 * p], axis=0)
    cost = np.choose(taken, [bad * amount, ~bad * 0.2 * amount, 100])
    assert mr.scorer(THREE)(model, X, y) == pytest.approx(-cost.mean())
    weighted = mr.scorer(THREE)(model, X, y, sample_weight=amount)
    assert weighted == pytest.approx(-np.average(cost, weights=amount))

    guesses = {"good": TWO["approve"], "bad": TWO["refuse"]}
    cost = np.where(model.predict(X) == "good", bad * amount, ~bad * 0.2 * amount)
    assert mr.scorer(guesses)(model, X, y) == pytest.approx(-cost.mean())
    assert mr.scorer("zero-one")(model, X, y) == pytest.approx(model.score(X, y) - 1)


def test_the_scorer_takes_a_regressors_cheapest_action():
    X = pd.DataFrame({"x": np.linspace(0, 2, 50), "fee": 0.3})
    y = X["x"].to_numpy() + np.resize([-0.1, 0.1], 50)
    model = LinearRegression().fit(X, y)
    cost = np.where(model.predict(X) > 0.3, 0.3 - y, 0)
    scorer = mr.scorer({"none": "0", "mail": "fee - spend"})
    assert scorer(model, X, y) == pytest.approx(-cost.mean())


def test_classes_that_would_be_read_as_one_are_refused():
    with pytest.raises(mr.InputError, match="read as one"):
        mr.DecisionClassifier().fit(np.arange(30.0)[:, None], ["a", "A", "b"] * 10)
