import json
import zipfile
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest

from minrisk import storage
from minrisk.atomic import replacing
from minrisk.errors import InputError


@dataclass(frozen=True)
class Thing:
    parts: object

    @cached_property
    def handle(self):
        return object()


TYPES = {"Thing": storage.Record(Thing, ("parts",))}.get


def load(path, schema=TYPES):
    return storage.load(path, schema, lambda version: {})[0]


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "m.minrisk"
    storage.save(path, Thing({"w": np.arange(50.0), "text": "tree\n" * 2000}), TYPES)
    return path


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in members.items():
            archive.writestr(each, content)


def test_plain_values_come_back_with_their_types(tmp_path):
    plain = [None, True, 3, 0.1, -np.inf, "é", (1, "1"), {"type": "thing", "fields": {}}]
    thing = Thing([plain, Thing(np.eye(2, dtype=np.float32)), np.array([1, "a"], dtype=object)])
    assert thing.handle
    storage.save(tmp_path / "m", thing, TYPES)
    back = load(tmp_path / "m")
    assert repr(back) == repr(thing)
    assert "handle" not in vars(back)


def test_the_same_model_gives_the_same_bytes(saved, tmp_path):
    storage.save(tmp_path / "again", load(saved), TYPES)
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_an_unnamed_type_is_refused_and_the_old_file_survives(saved):
    before = saved.read_bytes()
    with pytest.raises(InputError, match="can't hold a function"):
        storage.save(saved, Thing(lambda: 0), TYPES)
    assert saved.read_bytes() == before
    with pytest.raises(InputError, match="damaged"):
        load(saved, {}.get)


def test_only_declared_fields_are_written_or_read(saved):
    bare = {"Thing": storage.Record(Thing, ())}.get
    with pytest.raises(InputError, match="no place for the parts"):
        storage.save(saved, Thing(1), bare)
    with pytest.raises(InputError, match="not of this format"):
        load(saved, bare)


def test_a_failed_write_leaves_the_old_file_and_no_other(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(saved) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_newer_file_says_so(saved):
    rewrite(saved, "header.json", lambda text: json.dumps(json.loads(text) | {"version": 99}))
    with pytest.raises(InputError, match=r"newer minrisk.*99"):
        load(saved)


def test_an_edited_file_is_refused(saved):
    rewrite(saved, "texts/1.txt", lambda text: text + b"x")
    with pytest.raises(InputError, match="changed since it was saved"):
        load(saved)


@pytest.mark.slow
def test_every_cut_or_flipped_byte_gives_a_clear_error_or_the_same_model(saved):
    whole, model = saved.read_bytes(), repr(load(saved))
    for place in range(len(whole)):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            saved.write_bytes(content)
            try:
                assert repr(load(saved)) == model
            except InputError as error:
                assert "\n" not in str(error)
