"""`decide_one` is `decide` on a table of that one row, only quicker."""

import csv
import json
import pickle
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import minrisk as mr

ROOT = Path(__file__).resolve().parents[2]
SAVED = sorted(path for path in ROOT.glob("tests/released/*/*.minrisk"))
ODD = [
    None,
    float("nan"),
    "",
    "NA",
    "never seen",
    1e9,
    -1e9,
    -3,
    0,
    "7",
    "1.250",
    "1,5",
    " 2 ",
    True,
]
ODD += [float("inf"), np.float32(0.1), np.int64(2), Decimal("1.5"), 10**30, [1], date(2024, 1, 5)]


def as_a_table(policy, row, **options):
    """The reference: the new columns of a table of one row, or the error that it gets."""
    try:
        found = policy.decide([row], **options).row(0, named=True)
    except mr.InputError as error:
        return str(error)
    new = list(found.items())[len(row) :]
    return {name.removeprefix("minrisk_"): None if v != v else v for name, v in new}


def alone(policy, row, **options):
    try:
        return policy.decide_one(row, **options)
    except mr.InputError as error:
        return str(error)


@pytest.fixture(scope="module")
def stack(loans):
    costs = {"approve": {"good": 0, "bad": "amount/200"}, "decline": {"good": 1, "bad": 0}}
    names = ["naive-bayes", "lda", "splines", "linear-then-trees", "network", "gaussian-process"]
    table = loans(400).with_columns(pl.when(pl.col("score") < 1.5).then("score"))
    return mr.fit(table, "risk", costs, candidates=names, effort="low")


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_kind_of_saved_policy_agrees_to_the_last_bit(path):
    if not isinstance(policy := mr.load(path), mr.Policy):
        return
    typed = pl.read_csv(path.with_name("rows.csv")).head(2).to_dicts()
    with path.with_name("rows.csv").open(encoding="utf-8") as file:
        texts = next(csv.DictReader(file))
    gap = typed[0] | dict.fromkeys(policy.encoder.inputs[:1])
    for row in [*typed, texts, gap]:
        assert alone(policy, row) == as_a_table(policy, row)


@pytest.mark.parametrize("column", ["score", "region", "amount"])
def test_odd_cells_get_the_same_answer_or_the_same_error(stack, column):
    for cell in ODD:
        row = {"score": 0.3, "region": "West ", "amount": 900} | {column: cell}
        assert alone(stack, row) == as_a_table(stack, row), cell


def test_options_and_other_spellings_of_a_column(stack):
    row, far = {"Score ": 0.3, "region": "west", "amount": 900}, {"score": 99}
    for options in ({}, {"fallback": "decline"}, {"loss": "zero-one"}, {"fallback": "nothing"}):
        for each in (row, {"region": "west", "amount": 900} | far):
            assert alone(stack, each, **options) == as_a_table(stack, each, **options)
    assert "no column 'region'" in alone(stack, {"score": 1, "amount": 5})
    assert "no column" in alone(stack, {})
    assert "dict" in alone(stack, [0.3, "west", 900])


def test_in_a_batch_only_the_last_digits_differ(stack, loans):
    table = loans(100, seed=1)
    each = pl.DataFrame([stack.decide_one(row) for row in table.to_dicts()])
    together = stack.decide(table)
    assert each["decision"].equals(together["decision"])
    np.testing.assert_allclose(each["p_bad"], together["p_bad"], rtol=1e-12)


def test_threads_share_a_new_policy(stack, loans):
    rows = loans(150, seed=2).to_dicts()
    rows[::10] = [row | {"region": "mars"} for row in rows[::10]]
    expected = [stack.decide_one(row) for row in rows]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(pickle.loads(pickle.dumps(stack)).decide_one, rows)) == expected


def test_it_imports_nothing_that_fits_or_draws(stack, tmp_path):
    stack.save(tmp_path / "m")
    program = """if True:
        import sys, scipy.special
        given = set(sys.modules)  # an older SciPy brings scipy.sparse along
        import minrisk
        policy = minrisk.load(sys.argv[1])
        for region in ("west", "mars"):
            policy.decide_one({"score": 1, "region": region, "amount": 900})
        print(*set(sys.modules) - given)"""
    run = subprocess.run([sys.executable, "-c", program, tmp_path / "m"], capture_output=True)
    modules = set(run.stdout.decode().split())
    assert "minrisk.rules.one_row" in modules, run.stderr
    libraries = "sklearn lightgbm matplotlib numba pandas scipy.stats scipy.optimize scipy.sparse"
    own = "report policy.fitting training.train training.candidates training.cross_validation"
    assert not modules & {*libraries.split(), *(f"minrisk.{name}" for name in own.split())}


@pytest.mark.slow
def test_the_web_app_answers_requests(stack, loans, tmp_path):
    app = ROOT / "examples" / "serve.py"
    assert app.read_text() in (ROOT / "docs" / "guide" / "serving.md").read_text(encoding="utf-8")
    stack.save(tmp_path / "loans.minrisk")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(row):
        url, kind = f"http://127.0.0.1:{port}/decide", {"Content-Type": "application/json"}
        try:
            reply = direct.open(urllib.request.Request(url, json.dumps(row).encode(), kind))
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, json.load(reply)

    command = [sys.executable, "-m", "flask", "--app", app, "run", "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            rows = [*loans(20, seed=3).to_dicts(), {"score": None, "region": "?", "amount": 9}]
            with ThreadPoolExecutor(4) as pool:
                assert list(pool.map(post, rows)) == [(200, stack.decide_one(r)) for r in rows]
            status, reply = post({"score": 1})
            assert status == 400 and "no column" in reply["error"]
            assert post([1, 2])[0] == 400
        finally:
            server.kill()
