"""New rows go into the parts built on statistics, and the certificate goes."""

import json
import resource
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import minrisk as mr
from minrisk import models
from minrisk.cli import main
from minrisk.tables.inputs import Inputs


@pytest.mark.slow
@pytest.mark.parametrize("sample", [None, 200])
@pytest.mark.parametrize("name", ["bayesian-linear", "lda"])
def test_an_update_equals_a_refit(held_back, sales, loans, name, sample, tmp_path):
    make, target = (loans, "risk") if name == "lda" else (sales, "y")
    old, new, later = (make(n, seed) for seed, n in enumerate([400, 900, 300]))
    policy = mr.fit(old, target, model=name, candidates=[name])
    policy.update(new, sample=sample).save(tmp_path / "m")
    updated = mr.load(tmp_path / "m")

    both = pl.concat([old.filter(~held_back(policy)), new])
    X, fresh = (Inputs.of(mr.read_table(t), policy.encoder).view("dense") for t in (both, later))
    estimator = (
        models.GaussianDiscriminant() if name == "lda" else models.BayesianLinearRegression()
    )
    expected, y = (
        estimator.fit(X, both[target].to_numpy()).predict_dist(fresh),
        later[target].to_numpy(),
    )
    assert_allclose(updated.predict_dist(later).logpdf(y), expected.logpdf(y), atol=1e-9)
    assert not np.allclose(policy.predict_dist(later).logpdf(y), expected.logpdf(y))

    assert updated.certificate is None and updated.fitted_rows == 1200
    assert updated.certify(later).rows == 300 and updated.certify(old).rows == 100
    for use in (updated.certify, updated.update):
        with pytest.raises(mr.InputError, match="all of these rows"):
            use(new)


def test_a_growing_file_adds_each_row_once(sales):
    table = sales(900)
    policy = mr.fit(
        table[:300], "y", holdout=0, model="least-squares", candidates=["least-squares"]
    )
    assert policy.update(table[:500]).update(table).fitted_rows == 900


@pytest.mark.slow
def test_a_new_class_or_a_model_with_no_statistics_is_refused(loans):
    policy = mr.fit(loans(200), "risk", model="lda", candidates=["lda"])
    with pytest.raises(mr.InputError, match="'fraud' is not one of the model's classes"):
        policy.update(loans(50, 1).with_columns(pl.col("risk").replace({"bad": "fraud"})))
    with pytest.raises(mr.InputError, match="no part of this model"):
        mr.fit(loans(200), "risk", model="logistic", candidates=["logistic"]).update(loans(50, 1))


@pytest.fixture
def saved(loans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mr.fit(loans(400), "risk", candidates=["lda", "logistic"]).save("m")
    loans(300, 1).write_csv("new.csv")
    return (tmp_path / "m").read_bytes()


@pytest.mark.slow
def test_the_command_says_what_stayed_and_keeps_the_old_model(saved, tmp_path, capsys):
    assert main(["update", "m", "new.csv", "--json"]) == 0
    said = json.loads(capsys.readouterr().out)
    assert (said["rows"], said["updated"], said["unchanged"]) == (300, ["lda"], ["logistic"])
    assert (tmp_path / "m.previous").read_bytes() == saved
    assert mr.load("m.previous").certify("new.csv").rows == 300
    assert main(["show", "m", "--report", "page.html"]) == 0
    assert "No guarantee: the model has changed" in capsys.readouterr().out


@pytest.mark.slow
def test_a_full_disk_leaves_the_old_model_intact(saved, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    command = [sys.executable, "-B", "-m", "minrisk", "update", "m", "new.csv"]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert (tmp_path / "m").read_bytes() == saved
    assert {path.name for path in tmp_path.iterdir()} == {"m", "m.private", "new.csv"}


@pytest.mark.slow
def test_an_interrupt_leaves_the_old_model_intact(saved, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupt)
    assert main(["fit", "new.csv", "--target", "risk", "--candidates", "lda", "-o", "m"]) == 130
    assert (tmp_path / "m").read_bytes() == saved and len(list(tmp_path.iterdir())) == 3
