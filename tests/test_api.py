"""The page of public names lists exactly what is exported."""

import re
from importlib import import_module
from pathlib import Path

import pytest

import minrisk

PAGE = (Path(__file__).resolve().parents[1] / "docs/reference/python.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## `(\S+)`\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("name", SECTIONS)
def test_a_section_has_its_modules_names(name):
    module = import_module(name)
    assert sorted(re.findall(r"`(\w+)`", SECTIONS[name])) == sorted(module.__all__)
    assert all(hasattr(module, each) for each in module.__all__)


def test_every_public_package_has_a_section():
    packages = {f"minrisk.{name}" for name in set(dir(minrisk)) - set(minrisk.__all__)}
    assert {"minrisk", *packages} <= set(SECTIONS)
