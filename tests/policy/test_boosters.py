"""An adopted booster gives its own answers, for the right classes, from any kind of table."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest

import minrisk as mr

pytestmark = pytest.mark.slow

LABELS = np.array(["west", "east", "north"])  # in no sorted order
OBJECTIVES = {
    "lightgbm": {0: "regression", 2: "binary", 3: "multiclass"},
    "xgboost": {0: "reg:squarederror", 2: "binary:logistic", 3: "multi:softmax"},
}


def rows(n, classes, seed):
    rng = np.random.default_rng(seed)
    kind, x = rng.integers(3, size=n), rng.normal(size=n)
    X = pd.DataFrame({"my x": x, "kind": pd.Categorical.from_codes(kind, ["z", "a", "m"])})
    y = x + 2 * (kind == 1) + 0.7 * rng.normal(size=n)
    return X, np.digitize(y, [0, 1.5][: classes - 1]) if classes else y


def trained(library, classes, X, y):
    """A booster, and a function that gives its own answers."""
    settings = {"objective": OBJECTIVES[library][classes], "eta": 0.3, "max_depth": 2, "nthread": 1}
    settings |= {"num_class": 3} if classes == 3 else {}
    if library == "lightgbm":
        booster = lightgbm.train(settings | {"verbose": -1}, lightgbm.Dataset(X, y), 15)
        return lightgbm.Booster(model_str=booster.model_to_string()), booster.predict
    xgboost = pytest.importorskip("xgboost")
    booster = xgboost.train(settings, xgboost.DMatrix(X, y, enable_categorical=True), 15)
    twin = booster.copy()
    twin.set_param({"objective": settings["objective"].replace("softmax", "softprob")})
    return booster, lambda X: twin.predict(xgboost.DMatrix(X, enable_categorical=True))


@pytest.mark.parametrize("library", OBJECTIVES)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_booster_gives_its_own_answers(library, classes):
    booster, answers = trained(library, classes, *rows(600, classes, 0))
    X, y = rows(200, classes, 1)
    table = pl.DataFrame({"y": LABELS[y] if classes else y, "kind": list(X["kind"])})
    table = table.with_columns(pl.Series("my x", X["my x"].to_numpy()))
    told = {"classes": list(LABELS[:classes])} if classes else {}
    policy = pickle.loads(pickle.dumps(mr.adopt(booster, table, "y", independent=True, **told)))
    for new in (table, X):
        dist = policy.predict_dist(new)
        found = dist.pdf(LABELS[classes - 1]) if classes else dist.mean()
        np.testing.assert_allclose(found, answers(X).reshape(200, -1)[:, -1], atol=1e-5)
    assert policy.decide({"my x": [0.0], "kind": ["unseen"]})["decision"][0] is not None


@pytest.mark.parametrize("library", OBJECTIVES)
def test_codes_are_never_taken_for_the_wrong_labels(library):
    X, y = rows(600, 2, 0)
    booster, answers = trained(library, 2, X[["my x"]].to_numpy(), y)
    X, y = rows(600, 2, 1)
    x = X["my x"].to_numpy()
    policy = mr.adopt(booster, {"x": x, "y": y == 1}, "y", independent=True)
    np.testing.assert_allclose(policy.predict_dist({"x": x}).pdf(True), answers(x[:, None]), 1e-4)
    for table, classes, cause in [
        ({"x": x, "y": LABELS[y]}, None, "give classes="),
        ({"x": x, "y": y + 1}, None, "give classes="),
        ({"x": x, "y": LABELS[y]}, ["east", "west"], "swapped"),
        ({"x": x, "y": 1 - y}, None, "swapped"),
        ({"x": x, "y": y}, [0, 1, 2], "must list 2 labels"),
        ({"x": x, "more": -x, "y": y}, None, "with no names"),
    ]:
        with pytest.raises(mr.InputError, match=cause):
            mr.adopt(booster, table, "y", classes=classes, independent=True)


@pytest.mark.parametrize("library", OBJECTIVES)
def test_a_boosters_own_estimator_takes_labels_for_its_codes(library):
    settings = {"n_estimators": 15, "learning_rate": 0.3, "max_depth": 2, "n_jobs": 1}
    if library == "lightgbm":
        model = lightgbm.LGBMClassifier(**settings, verbose=-1)
    else:
        model = pytest.importorskip("xgboost").XGBClassifier(**settings, enable_categorical=True)
    model.fit(*rows(600, 2, 0))
    X, y = rows(200, 2, 1)
    table = X.assign(y=LABELS[y], kind=X["kind"].astype(str))
    policy = mr.adopt(model, table, "y", classes=["west", "east"], independent=True)
    found = policy.predict_dist(table).pdf("east")
    np.testing.assert_allclose(found, model.predict_proba(X)[:, 1], atol=1e-5)
    assert list(model.classes_) == [0, 1]


def test_a_ranker_is_sent_to_scores():
    X, y = rows(100, 2, 0)
    data = lightgbm.Dataset(X, y, group=[50, 50])
    booster = lightgbm.train({"objective": "lambdarank", "verbose": -1, "nthread": 1}, data, 2)
    with pytest.raises(mr.InputError, match="scores="):
        mr.adopt(booster, X.assign(y=y), "y")
