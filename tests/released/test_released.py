"""Model files of each format version must keep opening, with the same answers.

Run this file as a script to write the folder for a new version. It never rewrites an old one.
Beside `classes`, only the files whose types have changed need be kept.
"""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk import families, sequential
from minrisk.cli import main
from minrisk.sequential import mdp
from minrisk.storage import FORMAT_VERSION

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("version-*/*.minrisk"))


def answers(model, table):
    """What a user would get from the model, as plain data."""
    if isinstance(model, mdp.TabularPolicy):
        return model.table().to_dict(as_series=False)
    if isinstance(model, sequential.LinearThompson):
        return {"arms": model.choose(table["x", "z"][:20].to_numpy()).tolist()}
    if hasattr(model, "choose"):
        return {"arms": model.choose(20).tolist()}
    found = model.decide(table[-6:]).drop(table.columns).to_dict(as_series=False)
    if isinstance(model, mr.Policy):
        # The whole table includes the fitted rows, which the file's fingerprints must pick out.
        for name, certificate in ("own", model.certificate), ("new", model.certify(table)):
            if certificate is not None:
                found[name] = [certificate.rows, certificate.estimate, certificate.upper]
    return found


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_gives_its_answers(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    found = answers(model := mr.load(path), pl.read_csv(path.parent / "rows.csv"))
    assert found.keys() >= expected.keys()
    for name, values in expected.items():
        close = isinstance(values[0], float) or name in ("own", "new")
        assert found[name] == (pytest.approx(values, rel=1e-6, abs=1e-9) if close else values), name
    assert isinstance(model, mdp.TabularPolicy) or main(["show", str(path)]) == 0


@pytest.mark.parametrize("folder", sorted(HERE.glob("version-*")), ids=lambda path: path.name)
def test_a_released_watch_goes_on_and_counts_no_row_twice(folder, tmp_path):
    state = shutil.copy(folder / "classes.watch", tmp_path)
    policy, table = mr.load(folder / "classes.minrisk"), pl.read_csv(folder / "rows.csv")
    assert mr.watch(policy, table[600:700], state).rows == 100
    assert mr.watch(policy, table[700:750], state).rows == 150


def test_the_current_version_has_its_files():
    assert f"version-{FORMAT_VERSION}" in {path.parent.name for path in FILES}


def simulated(n=1400, seed=0):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, n))
    kind = rng.choice(["north", "south", "west"], n)
    words = ["the", "parcel", "came", "on", "time", "late", "today", "and", "was"]
    signal = np.sin(2 * x) + z / 2 + (kind == "west")
    return pl.DataFrame(
        {
            "x": x,
            "z": z,
            "kind": kind,
            "opened": [
                str(date(2020, 1, 1) + timedelta(int(d))) for d in rng.integers(700, size=n)
            ],
            "amount": pl.Series(rng.lognormal(3, 0.5, n)).scatter([5, 9, n - 1], None),
            "risk": np.where(2 * signal > rng.logistic(size=n), "bad", "good"),
            "sales": np.exp(signal / 2 + noise / 8),
            "orders": rng.poisson(np.exp(1 + signal / 2 + noise / 3)),
            "shop": [f"s{k}" for k in np.arange(n) % 40],
            "takings": 3 * rng.normal(size=40)[np.arange(n) % 40] + x + noise,
            "demand": rng.poisson(40, n) * (rng.random(n) < 0.3),
            "note": [
                " ".join([*rng.choice(words, 5), "très mauvais" if high else "很好"])
                for high in signal + noise > 0.5
            ],
        }
    ).with_columns(pl.selectors.float().round(3))


def models(table):
    def fit(target, loss=None, rows=table[:160], text=(), **options):
        others = {"risk", "sales", "orders", "takings", "demand", "note"} - {target, *text}
        others |= set() if target == "takings" else {"shop"}
        return mr.fit(rows, target, loss, ignore=sorted(others), effort="low", **options)

    costs = mr.CostMatrix({"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}})
    by_row = mr.CostMatrix({"approve": {"good": 0, "bad": "5+z*z"}, "refer": {"good": 1, "bad": 1}})
    yield "classes", fit("risk", costs, unit="€", per=1000)
    yield "row-costs", fit("risk", by_row, candidates=["logistic"], cap=30)
    for name in "naive-bayes", "qda", "forest", "neighbours", "linear-rule":
        yield name, fit("risk", costs, model=name, candidates=["constant"])
    source = fit("risk", rows=simulated(200, seed=1), candidates=["bayesian-logistic"])
    yield "transfer", fit("risk", model="transfer", candidates=["constant"], transfer_from=source)
    yield "scopes", fit("risk", by_row, table[:400], candidates=["logistic"])
    yield "base-rate", fit("risk", costs, candidates=["logistic"], base_rate={"bad": 0.2})
    yield "units", fit("takings", rows=table[:480], candidates=["bayesian-linear"])
    yield "lumpy", fit("demand", "under=9,over=1", table[:400], candidates=["bayesian-linear"])
    yield "numbers", fit("sales", "under=4,over=1")
    yield "counts", fit("orders", "absolute")
    newer = ["network", "linear-then-trees", "bayesian-logistic"]
    yield "text", fit("risk", costs, table[:800], ["note"], candidates=newer)
    yield "network", fit("sales", rows=table[:400], candidates=["network", "linear-then-trees"])
    yield "monotone", fit("sales", "under=4,over=1", monotone="z=up")
    yield "monotone-classes", fit("risk", costs, monotone="z=up", model="monotone-splines")
    logistic = {"candidates": ["logistic"]}
    limit = "share(decision=approve | risk=bad) <= 0.1"
    yield "promise", fit("risk", costs, table[:800], limits=limit, by="kind", **logistic)
    yield (
        "row-slopes",
        fit("sales", "under=1+z*z,over=1", table[:160], candidates=["bayesian-linear"]),
    )
    line = {"candidates": ["bayesian-linear"], "model": "bayesian-linear"}
    yield "updated", fit("sales", "squared", **line).update(table[160:260])
    yield "large", fit("sales", "squared", table[:1200], sample=1000, **line)

    packs = {"small": "2 + 3*max(orders - 2, 0)", "large": "7 + 3*max(orders - 7, 0)"}
    yield "packs", fit("orders", packs, table[:300], candidates=["count-regression"])
    calls = {kind: f"{k / 4} - sales" for k, kind in enumerate(["north", "south", "west"])}
    yield "log", fit("sales", calls, table[:800], action="kind", candidates=["bayesian-linear"])

    measured = table["x", "z", "amount", "sales"][:200]
    for name in "mixture", "k-means":
        yield name, mr.cluster(measured, 2, model=name)
    yield "pca", mr.reduce(measured, 2)

    arms, paid = table["kind"].to_numpy()[:30], table["orders"].to_numpy()[:30]
    names = ["north", "south", "west"]
    yield "thompson", sequential.Thompson(names, families.GammaPoisson()).update(arms, paid)
    yield "ucb", sequential.UCB(names).update(arms, paid)
    yield "contextual", sequential.LinearThompson(names).update(arms, paid, measured[:30, :2])
    machine = mdp.Model([[[0.7, 0.3], [1, 0]], [[0, 1], [1, 0]]], [[10, -5], [4, -5]])
    yield "plan", mdp.plan(machine, discount=0.9)


if __name__ == "__main__":
    (folder := HERE / f"version-{FORMAT_VERSION}").mkdir()
    (table := simulated()).write_csv(folder / "rows.csv")
    for name, model in models(table):
        model.save(folder / f"{name}.minrisk")
        (folder / f"{name}.json").write_text(json.dumps(answers(model, table)) + "\n")
    mr.watch(mr.load(folder / "classes.minrisk"), table[600:700], folder / "classes.watch")
