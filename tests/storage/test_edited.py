"""A model file whose fields or types were changed, under a checksum made afresh."""

import copy
import hashlib
import json
import zipfile

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.cli import main

VALUES = [None, True, -1, 0, 1e308, 2**70, "x", [], [[1]], {"tuple": []}, {"dict": {}}]
VALUES += [{"float": "nan"}, {"labels": ["x"]}, {"array": "arrays/0.npy"}, {"text": "none"}]
EDITS = 80
KINDS = {
    "classes": lambda t: mr.fit(t, "y", candidates=["logistic", "naive-bayes"]),
    "numbers": lambda t: mr.fit(t, "z", "under=4,over=1", model="splines", candidates=["constant"]),
    "trees": lambda t: mr.fit(t, "y", model="boosted-trees", candidates=["constant"], effort="low"),
    "coordinates": lambda t: mr.reduce(t, k=1),
}


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 120))
    columns = {"x": x, "z": x + noise, "kind": rng.choice(["u", "v", "w"], 120)}
    frame = pl.DataFrame(columns | {"y": np.where(x > rng.normal(size=120), "a", "b")})
    frame.write_csv("t.csv")
    return frame


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, members, tree):
    members = members | {"model.json": json.dumps(tree).encode()}
    header = json.loads(members.pop("header.json"))
    parts = (name.encode() + hashlib.sha256(members[name]).digest() for name in sorted(members))
    members["header.json"] = json.dumps(
        header | {"sha256": hashlib.sha256(b"".join(parts)).hexdigest()}
    )
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def objects(node):
    if isinstance(node, dict) and "fields" in node:
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from objects(child)


def edited(tree, rng):
    """One object gets another type, or one of its fields goes or gets another value."""
    tree = copy.deepcopy(tree)
    found = list(objects(tree))
    node, other = (found[k] for k in rng.integers(len(found), size=2))
    fields, how = node["fields"], rng.integers(5)
    if how == 0 or not fields:
        node["type"] = other["type"]
    elif how == 1:
        del fields[rng.choice(list(fields))]
    else:
        pool = [other, *other["fields"].values()] if how == 2 else VALUES
        fields[rng.choice(list(fields))] = copy.deepcopy(pool[rng.integers(len(pool))])
    return tree


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.some_cases(2)
def test_it_decides_or_raises_an_input_error(table, kind):
    model = KINDS[kind](table)
    model.save("m")
    members, rng = members_of("m"), np.random.default_rng(0)
    tree, refused = json.loads(members["model.json"]), 0
    write("e", members, tree)
    assert mr.load("e").decide(table).equals(model.decide(table))
    for _ in range(EDITS):
        write("e", members, edited(tree, rng))
        try:
            assert len(mr.load("e").decide(table)) == len(table)
        except mr.InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert 0 < refused < EDITS


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_command_gives_a_result_or_one_line(table, capsys):
    KINDS["classes"](table).save("m")
    members, rng, statuses = members_of("m"), np.random.default_rng(1), set()
    for _ in range(8):
        write("e", members, edited(json.loads(members["model.json"]), rng))
        for command in ("decide e t.csv", "show e --json", "certify e t.csv"):
            statuses.add(status := main(command.split()))
            lines = capsys.readouterr().err.splitlines()
            assert sum(line.startswith("error: ") for line in lines) == (status == 2)
    assert statuses == {0, 2}


def test_a_part_that_deciding_does_not_use_is_reported_when_it_is_used(table, capsys):
    KINDS["classes"](table).save("m")
    members = members_of("m")
    tree = json.loads(members["model.json"])
    tree["fields"]["design"]["fields"]["copies"] = [7]
    write("e", members, tree)
    assert main(["certify", "e", "t.csv", "--all-new"]) == 2
    assert "can't use the model file 'e'" in capsys.readouterr().err
