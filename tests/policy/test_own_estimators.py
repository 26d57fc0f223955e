import pickle

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import minrisk as mr


def by_name():
    columns = make_column_transformer((OneHotEncoder(), ["region"]), ("passthrough", ["score"]))
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC(), by_name()], ids=repr)
def test_a_users_classifier_competes_and_is_left_unfitted(loans, costs, estimator, tmp_path):
    policy = mr.fit(loans(600), "risk", costs, candidates={"mine": estimator})
    assert policy.leaderboard["mine"].weight > 0.8
    assert policy.leaderboard["mine"].log_loss < policy.leaderboard["constant"].log_loss - 0.1
    assert not hasattr(estimator, "classes_")
    with pytest.raises(mr.InputError, match="can't store 'mine'"):
        policy.save(tmp_path / "m")
    assert pickle.loads(pickle.dumps(policy)).decide(loans(9)).equals(policy.decide(loans(9)))


@pytest.mark.slow
def test_a_users_regressor_scores_as_scikit_learn_scores_it(sales):
    table = sales(400)
    policy = mr.fit(table, "y", candidates=[LinearRegression()], holdout=0)
    X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    peer = -cross_val_score(LinearRegression(), X, y, scoring="neg_mean_squared_error").mean()
    assert policy.leaderboard["LinearRegression"].cv_loss == pytest.approx(peer, rel=0.03)


@pytest.mark.slow
def test_a_fitted_classifier_keeps_its_probabilities_and_gets_a_certificate(loans, costs):
    old, new = loans(500).to_pandas(), loans(800, 1).to_pandas()
    fitted = by_name().fit(old.drop(columns="risk"), old["risk"])
    policy = mr.adopt(fitted, new, "risk", costs)
    np.testing.assert_allclose(
        policy.decide(new)["p_bad"], fitted.predict_proba(new)[:, 0], atol=1e-3
    )
    assert policy.certificate.rows == 600
    assert "never saw" in str(policy.certificate)


def test_a_regressor_fitted_on_arrays_gets_its_errors_learned(sales):
    old = sales(200)
    fitted = LinearRegression().fit(old.drop("y").to_numpy(), old["y"])
    policy = mr.adopt(fitted, sales(1200, 1), "y", "under=4,over=1")
    decided = policy.decide(old)
    np.testing.assert_allclose(decided["mean"], fitted.predict(old.drop("y").to_numpy()))
    assert (decided["decision"] - decided["mean"]).mean() == pytest.approx(0.84, abs=0.1)
    with pytest.raises(mr.InputError, match="fitted estimator"):
        mr.adopt(LinearRegression(), old, "y")
