"""Model files: whole, plain, and without the users' rows."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest
from sklearn.base import is_classifier, is_regressor

import minrisk as mr
from minrisk import models

BOTH = "constant neighbours linear-rule splines gaussian-process boosted-trees forest"
NAMES = {
    "classification": f"logistic naive-bayes lda qda bayesian-logistic {BOTH}".split(),
    "regression": f"least-squares quadratic lasso robust-trees log-splines blend {BOTH}".split(),
    "count": ["count-regression", "count-trees", "count-blend", "bayesian-linear"],
}


def table_for(task):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 120))
    amount = np.exp(x + rng.normal(0, 0.3, 120))
    y = {"classification": np.where(amount > 1, "high", "low"), "count": rng.poisson(9 * amount)}
    return pl.DataFrame(
        {
            "ref": [f"SECRET{k}" for k in range(120)],
            "note": rng.choice(["HIDDEN1", "HIDDEN2"], 120),
            "x": x,
            "z": z,
            "kind": ["RARE", *rng.choice(["a", "b"], 119)],
            "y": y.get(task, amount),
        }
    )


def contents(path):
    """All the file's text, and all its arrays of floats."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert all(name.endswith((".json", ".npy", ".txt")) for name in members)
    arrays = [np.load(io.BytesIO(data)) for name, data in members.items() if name.endswith(".npy")]
    text = "".join(data.decode() for name, data in members.items() if not name.endswith(".npy"))
    return text, [array for array in arrays if array.dtype.kind == "f"]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression", "count"])
def test_every_model_comes_back_whole(task, tmp_path):
    table = table_for(task)
    for name in NAMES[task]:
        policy = mr.fit(table, "y", model=name, candidates=[NAMES[task][0]], effort="low")
        policy.save(tmp_path / "m")
        loaded = mr.load(tmp_path / "m")
        assert loaded.decide(table).equals(policy.decide(table)), name
        assert (loaded.certificate, loaded.leaderboard) == (policy.certificate, policy.leaderboard)
        assert loaded.holds_rows == (
            name == "neighbours" or (name, task) == ("constant", "regression")
        )
        cells = policy.encoder.encode(mr.read_table(table)).compact
        cells = np.append(cells[cells % 1 != 0], table["y"] if task == "regression" else [])
        held = [np.isin(array, cells).any() for array in contents(tmp_path / "m")[1]]
        assert loaded.holds_rows or not any(held), name


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_by_default_the_file_holds_no_row_id_or_ignored_column(task, tmp_path):
    table = table_for(task)
    policy = mr.fit(table, "y", ignore="note")
    policy.save(tmp_path / "m")
    text, arrays = contents(tmp_path / "m")
    assert not any(word in text.upper() for word in ("SECRET", "HIDDEN", "RARE", '"NOTE"'))
    cells = table.select(pl.col(pl.Float64)).to_numpy().ravel()
    assert not any(f"{cell:.12f}"[:12] in text for cell in cells)
    assert not any(np.isin(array, cells).any() for array in arrays)
    assert not any(policy.fitted_rows in array.shape for array in arrays)


@pytest.mark.slow
def test_a_class_of_one_row_is_held_by_a_generative_model_and_that_is_said():
    table = table_for("classification").with_columns(
        y=pl.when(pl.int_range(120) == 3).then(pl.lit("odd")).otherwise("y")
    )
    options = {"holdout": 0, "candidates": ["lda", "logistic"]}
    assert mr.fit(table, "y", model="lda", **options).holds_rows
    assert "lda" not in mr.fit(table, "y", **options).predictor.members


@pytest.mark.slow
def test_a_loss_of_your_own_class_is_never_dropped_in_silence(sales, quick, tmp_path):
    class Doubled(mr.Squared):
        def __call__(self, action, outcome, rows=None):
            return 2 * super().__call__(action, outcome)

    policy = quick(table := sales(200), "y", Doubled())
    with pytest.raises(mr.InputError, match="your loss Doubled; save with loss=False"):
        policy.save(tmp_path / "m")
    assert not list(tmp_path.iterdir())
    policy.save(tmp_path / "m", loss=False)
    assert mr.load(tmp_path / "m").decide(table, Doubled()).equals(policy.decide(table))


@pytest.mark.slow
def test_the_schema_declares_every_estimator_that_a_fit_takes(tmp_path):
    for name in filter(lambda name: hasattr(getattr(models, name), "predict_dist"), models.__all__):
        kind = getattr(models, name)
        if not (is_classifier(kind()) or is_regressor(kind())) or "Transfer" in name:
            continue
        task = "classification" if is_classifier(kind()) else "count"
        table, quick, few = (
            table_for(task),
            kind(),
            {"n_estimators": 5, "n_steps": 5, "n_components": 50},
        )
        quick.set_params(**{name: few[name] for name in quick.get_params().keys() & few})
        policy = mr.fit(table, "y", model="own", candidates={"own": quick})
        policy.save(tmp_path / "m")
        assert mr.load(tmp_path / "m").decide(table).equals(policy.decide(table)), name
