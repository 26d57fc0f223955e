import datetime
import io
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib import image

from minrisk.structure import clustering, reduction

LEFT_OUT = {
    "id": "identifiers",
    "day": "dates",
    "same": "constant",
    "blank": "empty",
    "cluster": "text",
    "code": "few distinct values",
}


@pytest.fixture
def rows(run):
    """Two simulated groups in three measurements, among awkward columns, in rows.csv."""
    rng, n = np.random.default_rng(0), 120
    group = rng.permutation(np.arange(n) < 40)
    X = rng.normal(size=(n, 3)) + 8 * group[:, None]
    X[3, 0] = X[4] = np.nan
    frame = pl.DataFrame(
        {
            "id": [f"c{i}" for i in range(n)],
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(i) for i in range(n)],
            "same": np.ones(n),
            "blank": np.full(n, np.nan),
            "cluster": np.where(group, "few", "many"),
            "code": rng.integers(1, 4, n),
            **dict(zip(["a", "$b^$", "幅"], X.T, strict=True)),
        }
    ).fill_nan(None)
    frame.write_csv("rows.csv")
    return frame


def inked(path):
    return np.mean(image.imread(path)[..., :3] < 0.9) > 0.02


@pytest.mark.slow
@pytest.mark.parametrize("model", clustering.MODELS)
def test_cluster_then_show_and_decide(run, rows, model):
    files = "-o", "m.minrisk", "--rows", "out.csv", "--plot", "p.png"
    done = run("cluster", "rows.csv", "--model", model, *files, "--json")
    found = done.json
    assert (found["k"], found["left_out"]) == (2, LEFT_OUT)
    assert found["k_weights"]["2"] > 0.9
    assert found["bic"] > -2 * found["log_likelihood"] > 0
    assert run("show", "m.minrisk", "--json").json == found
    assert inked("p.png")
    assert "font lacks" in done.err

    out = pl.read_csv("out.csv")
    assert out.columns == [*rows.columns, "minrisk_cluster", "p_1", "p_2", "log_density"]
    assert out["id", "cluster"].equals(rows["id", "cluster"])
    assert ((out["minrisk_cluster"] == 2) == (rows["cluster"] == "few")).sum() >= 119
    assert run("decide", "m.minrisk", "rows.csv").out == Path("out.csv").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("model", reduction.MODELS)
def test_reduce_then_show_and_decide(run, rows, model):
    files = "--save", "m", "-o", "out.csv", "--plot", "p.png", "--loadings", "l.csv"
    found = run(
        "reduce", "rows.csv", "--model", model, "--target", "cluster", *files, "--json"
    ).json
    assert found["left_out"] == LEFT_OUT | {"cluster": "the target"}
    assert run("show", "m", "--json").json == found
    assert "Loadings" in run("show", "m", "--verbose").out
    assert {name: z for name, *z in pl.read_csv("l.csv").rows()} == found["loadings"]
    assert inked("p.png")
    out = pl.read_csv("out.csv")
    assert out["id"].equals(rows["id"])
    assert abs(np.corrcoef(out["z1"], rows["cluster"] == "few")[0, 1]) > 0.8
    assert run("decide", "m", "rows.csv").out == Path("out.csv").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["cluster", "reduce"])
def test_new_rows_are_matched_by_name(run, rows, command):
    assert run(command, "rows.csv", "--k", 2, "-o", "m.minrisk").status == 0
    Path("new.csv").write_text("幅,note,$b^$,a\n0,x,0,0\n,y,,\n8,z,oops,8\n-9,w,9,0\n", "utf-8")
    done = run("decide", "m.minrisk", "new.csv")
    out = pl.read_csv(io.StringIO(done.out))
    assert out["note"].to_list() == list("xyzw")
    usual, empty, partial, odd = out["log_density"]
    assert empty is None
    assert odd < min(usual, partial) - 20
    assert "1 cell with no number" in done.err
    rows.drop("a").write_csv("less.csv")
    run("decide", "m.minrisk", "less.csv").refused("no column 'a'")
    run("decide", "m.minrisk", "new.csv", "--loss", "squared").refused("needs a model from `fit`")
    with zipfile.ZipFile("m.minrisk") as archive:
        text = archive.read("model.json").decode()
    assert not any(str(cell) in text for cell in (*rows["a"].drop_nulls(), "c17", "2024-01"))


def test_the_text_describes_clusters_in_their_own_units(run, rows):
    out = run("cluster", "rows.csv", "--k", 2, "--ignore", "幅").out
    assert "'幅' (as asked)" in out
    assert "'day' (dates)" in out
    assert "2: 100% cluster = few" in out
    line = next(line for line in out.splitlines() if line.startswith("  a "))
    mean = rows.filter(cluster="few")["a"].mean()
    assert float(line.split()[4]) == pytest.approx(mean, abs=0.05)


def test_codes_can_be_kept(run, rows):
    assert "code" in run("reduce", "rows.csv", "--keep", "code", "--json").json["columns"]


@pytest.mark.slow
def test_one_column(run, rows):
    rows.select("id", "a").write_csv("one.csv")
    assert run("cluster", "one.csv", "-o", "p.png", "--json").json["k"] == 2
    assert inked("p.png")
    run("reduce", "one.csv").refused("only one column")


def test_rows_can_go_to_standard_output(run, rows):
    assert len(pl.read_csv(io.StringIO(run("reduce", "rows.csv", "-o", "-").out))) == len(rows)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["cluster", "reduce"])
def test_tables_with_nothing_to_measure(run, rows, command):
    rows.select("id", "cluster").write_csv("text.csv")
    run(command, "text.csv").refused("no column of numbers")
    rows.head(3).write_csv("few.csv")
    run(command, "few.csv").refused("at least 5 rows")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cluster --model kmeans", "nearest: 'k-means'"),
        ("cluster --k 0", "1 or more"),
        ("cluster --k 500", "distinct rows"),
        ("cluster --ignore aa", "no column 'aa'"),
        ("cluster --keep day", "dates"),
        ("cluster -o rows.csv", "would replace"),
        ("cluster -o out.json", "need a .csv"),
        ("cluster -o a.csv --rows b.csv", "same thing"),
        ("cluster -o - --json", "both"),
        ("reduce --k 4", "at most 3"),
        ("reduce --model fisher", "needs a target"),
        ("reduce --target same", "two values"),
        ("reduce --target id", "too few rows"),
        ("reduce --loadings rows.csv", "would replace"),
    ],
)
def test_bad_input(run, rows, arguments, cause):
    command, *options = arguments.split()
    run(command, "rows.csv", *options).refused(cause)
