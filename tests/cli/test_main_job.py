import csv
import io
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

COSTS = "action,good,bad\napprove,0,5\ndecline,1,0\n"
BY_AMOUNT = "action,good,bad\napprove,0,0.6*amount\ndecline,0.1*amount,0\nreview,50,50\n"
FIT = ("fit", "t.csv", "--target", "risk", "--candidates", "logistic")
KEYS = {"estimate", "upper", "hoeffding_upper", "confidence", "rows", "method", "cap"}


@pytest.fixture
def files(run):
    rng = np.random.default_rng(0)
    score = rng.normal(size=300).round(3)
    table = {
        "ref": [f"{k:05}" for k in range(300)],
        "score": score,
        "amount": rng.integers(100, 2000, 300),
        "risk": np.where(score + rng.normal(size=300) > 0.5, "bad", "good"),
    }
    pl.DataFrame(table).write_csv("t.csv")
    Path("c.csv").write_text(COSTS)
    Path("amount.csv").write_text(BY_AMOUNT)


@pytest.fixture
def fitted(run, files):
    return run(*FIT, "--costs", "c.csv", "-o", "m", "--json").json


def test_fit_show_and_certify_agree(run, fitted):
    assert fitted["columns"] == {"ref": "identifier", "score": "number", "amount": "number"}
    assert (fitted["task"], fitted["rows"]) == ("classification", 300)
    assert {"name", "approach", "cv_loss", "weight"} <= set(fitted["leaderboard"][0])
    assert run("show", "m", "--json").json == fitted
    again = run("certify", "m", "t.csv", "--json").json
    assert {key: again[key] for key in KEYS} == {key: fitted["certificate"][key] for key in KEYS}
    text = run("show", "m", "--verbose").out
    assert all(word in text for word in ("95%", "75 rows", "Hoeffding", "resemble", "± s.e."))


def test_decide_repeats_the_inputs_cells_and_takes_new_costs(run, fitted):
    rows = list(csv.reader(io.StringIO(run("decide", "m", "t.csv", "--costs", "amount.csv").out)))
    assert [row[:4] for row in rows] == list(csv.reader(Path("t.csv").read_text().splitlines()))
    assert rows[0][4:] == ["decision", "expected_loss", "p_bad", "p_good", "caution"]
    for _, _, amount, _, decision, loss, bad, good, _ in rows[1:]:
        each = {"approve": 0.6 * int(amount) * float(bad), "review": 50}
        each["decline"] = 0.1 * int(amount) * float(good)
        assert each[decision] == pytest.approx(min(each.values())) == float(loss)
    assert run("decide", "m", "t.csv", "-o", "out.parquet", "--json").json["rows"] == 300
    assert pl.read_parquet("out.parquet")["ref"][7] == "00007"


@pytest.mark.slow
def test_at_most_sets_the_exit_status(run, fitted):
    upper = fitted["certificate"]["upper"]
    assert run("certify", "m", "t.csv", "--at-most", upper + 1e-6).status == 0
    assert run("certify", "m", "t.csv", "--at-most", upper - 1e-6).status == 1
    limited = ("certify", "m", "t.csv", "--costs", "amount.csv", "--at-most", 500)
    run(*limited).refused("--cap")
    assert run(*limited, "--cap", 1200).status == 0


@pytest.mark.slow
def test_certify_needs_the_private_file_or_the_users_word(run, fitted):
    assert (
        run(*FIT, "--id", "ref", "--groups", "none", "--time", "none", "--holdout", "auto").status
        == 0
    )
    Path("m.private").unlink()
    run("certify", "m", "t.csv").refused("--all-new")
    assert run("certify", "m", "t.csv", "--all-new", "--json").json["all_new"]


@pytest.mark.slow
def test_a_model_that_holds_rows_says_so(run, files):
    assert "holds training rows" in run(*FIT, "--model", "neighbours", "-o", "m").out
    assert "holds training rows" in run("show", "m").out
    assert "holds training rows" not in run(*FIT).out


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "\ufeffAction;Good;Bad\r\napprove;0;0,6*amount\r\ndecline;0,1*amount;0\r\nreview;50,0;€50\r\n",
        "action, bad, good\n\napprove, =60% * [amount], 0\ndecline,0,amount/10\n"
        'review,"min(50, 60)",50\n',
    ],
)
def test_a_cost_file_as_people_save_it(run, fitted, text):
    Path("saved.csv").write_text(text, newline="")
    clean, saved = (
        run("certify", "m", "t.csv", "--costs", name, "--json").json
        for name in ("amount.csv", "saved.csv")
    )
    assert saved["upper"] == pytest.approx(clean["upper"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "x,Risks\n1,a\n2,b\n", "nearest: 'Risks'"),
        ("t.csv", "x,risk\n" + "1,good\n" * 99, "only one class"),
        ("t.csv", "x,risk\n" + "1,good\n2,bad\n" * 50 + "3,ugly\n", "lack the outcome 'ugly'"),
        ("t.csv", "x,risk\n" + "1,good\n2,bad\n" * 50 + "inf,bad\n", "line 102: 'inf' is infinite"),
        ("c.csv", "outcome,approve,decline\ngood,0,1\nbad,5,0\n", "header cell 'action'"),
        ("c.csv", "action,good,bad\napprove,0,\n", "line 2, column 'bad': there is no cost"),
        ("c.csv", "action,good,bad\napprove,0,amont*2\n", "nearest: 'amount'"),
        ("c.csv", "action,good,bad\napprove,0,open('x')\n", "can't read the cost"),
        ("c.csv", "action,good,bad\napprove,0,1\napprove,1,0\n", "twice"),
    ],
)
def test_bad_input_names_its_cause_and_the_old_model_survives(run, fitted, name, text, cause):
    before = Path("m").read_bytes()
    Path(name).write_text(text)
    run(*FIT, "--costs", "c.csv", "-o", "m").refused(cause)
    assert Path("m").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*FIT, "-o", "t.csv"), "would replace"),
        ((*FIT, "-o", "nowhere/m"), "folder does not exist"),
        ((*FIT, "--loss", "squared"), "is not a number"),
        ((*FIT, "--loss", "zero-one", "--costs", "c.csv"), "not both"),
        ((*FIT, "--model", "logistik"), "nearest: 'logistic'"),
        ((*FIT, "--holdout", "25"), "holdout"),
        ((*FIT, "--confidence", "95"), "confidence"),
        ((*FIT, "--baseline", "score"), "not one of the actions"),
        (("fit", "t.csv"), "--target"),
        (("decide", "m", "t.csv", "-o", "m"), "would replace"),
        (("decide", "m", "c.csv"), "no column 'score'"),
        (("decide", "m", "t.csv", "--loss", "squared"), "for numbers"),
        (("show", "t.csv"), "not a minrisk model"),
        (("show", "absent"), "no such model file"),
    ],
)
def test_bad_arguments_name_their_cause(run, fitted, arguments, cause):
    run(*arguments).refused(cause)


@pytest.mark.slow
def test_the_demo_runs_and_keeps_other_files_safe(run):
    result = run("demo", "here")
    assert result.status == 0
    assert result.out.count("95% sure") == 2
    assert set(pl.read_csv("here/decisions.csv")["decision"]) == {"treat", "refer", "discharge"}
    Path("here/costs.csv").write_text("mine")
    run("demo", "here").refused("costs.csv")


@pytest.mark.slow
def test_help_imports_no_numerical_library():
    check = "import sys, minrisk.cli as c; c.main(['--help']); assert 'numpy' not in sys.modules"
    assert b"certify" in subprocess.check_output([sys.executable, "-c", check])


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(files):
    ours, theirs = pty.openpty()
    command, shown = [sys.executable, "-m", "minrisk", *FIT], b""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        while b"not saved" not in shown and process.poll() is None:
            shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert b"%" in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "options"),
    [
        ("german_credit", "risk", ("--costs", "c.csv")),
        ("german_credit", "risk", ("--costs", "amount.csv")),
        ("heart", "disease", ()),
        ("adult", "income", ()),
        ("penguins", "species", ()),
        ("concrete", "strength", ()),
        ("bike_day", "rentals", ("--loss", "under=4,over=1")),
    ],
)
@pytest.mark.some_cases(2)
def test_public_tables(run, files, data, name, target, options):
    path = data / f"{name}.csv"
    fitted = run(
        "fit", path, "--target", target, *options, "--effort", "low", "-o", "m", "--json"
    ).json
    certificate = fitted["certificate"]
    assert certificate["estimate"] < certificate["upper"] < certificate["hoeffding_upper"]
    assert certificate["saving"]["estimate"] > 0 or "amount.csv" in options
    assert certificate["guarantee"] == (name != "bike_day")
    if certificate["guarantee"]:
        assert run("certify", "m", path, "--json").json["upper"] == certificate["upper"]
    else:
        run("certify", "m", path).refused("learned from all")
    assert len(run("decide", "m", path).out.splitlines()) == fitted["rows"] + 1
    assert run("show", "m").status == 0
