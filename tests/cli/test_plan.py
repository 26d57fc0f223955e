import pytest
from pytest import approx


@pytest.mark.parametrize(("count", "rows", "margin"), [(1, 738, 0.042947), (100, 1659, 0.064397)])
def test_worked_values(run, count, rows, margin):
    assert f": {rows:,}." in run("plan", "--margin", 0.05, "--candidates", count).out
    assert run("plan", "--margin", 0.05, "--tried", count - 1, "--json").json["rows"] == rows
    found = run("plan", "--rows", 1000, "--candidates", count, "--json").json
    assert found["margin"] == approx(margin, abs=5e-7)


def test_the_tighter_answer_is_clopper_pearson(run):
    found = run("plan", "--rows", 200, "--error-rate", 0.05, "--json").json
    assert found["binomial"]["one_sided"] == approx(0.083335 - 0.05, abs=5e-7)
    assert found["hoeffding"]["one_sided"] == approx(0.086541, abs=5e-7)
    found = run("plan", "--margin", 0.033336, "--error-rate", 0.05, "--json").json
    assert found["binomial"]["one_sided"] == 200
    assert "0.033336" in run("plan", "--rows", 200, "--error-rate", 0.05).out


def test_margin_and_rows_give_the_probability(run):
    found = run("plan", "--rows", 1000, "--margin", 0.064397, "--candidates", 100, "--json").json
    assert found["probability"] == approx(0.05, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--margin or --rows"),
        (["--margin", 5], "margin must"),
        (["--rows", 0], "rows must"),
        (["--rows", 9, "--candidates", 0], "--candidates"),
        (["--rows", 9, "--confidence", 95], "confidence"),
        (["--rows", 9, "--error-rate", 5], "error rate"),
    ],
)
def test_bad_input_is_named(run, arguments, cause):
    run("plan", *arguments).refused(cause)
