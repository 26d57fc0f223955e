"""An output that can't be written is refused before any work, and so before the input is read."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from minrisk import atomic

MODEL = Path(__file__).parents[1] / "released" / "version-4" / "monotone.minrisk"
FORECAST = "forecast absent.csv --target y --time day --horizon 1"
TABLES = [
    "decide m absent.csv -o {}",
    "suggest m absent.csv -o {}",
    FORECAST + " -o {}",
    "cluster absent.csv --rows {}",
    "reduce absent.csv --loadings {}",
]
PLOTS = [
    "diagnose absent.csv --target y --plot {}",
    "distribution absent.csv --column y --plot {}",
    "cluster absent.csv --plot {}",
]
MODELS = [
    "fit absent.csv --target y -o {}",
    "certify m absent.csv -o {}",
    "update m absent.csv -o {}",
    "cluster absent.csv --save {}",
]
REPORTS = [
    "fit absent.csv --target y --report {}",
    "show m --report {}",
    FORECAST + " --report {}",
]
OTHERS = [*REPORTS, "certify m absent.csv --watch --state {}"]


@pytest.fixture(autouse=True)
def model(tmp_path):
    shutil.copy(MODEL, tmp_path / "m")


@pytest.fixture
def read_only(monkeypatch):
    """Permissions would not stop root, so the system's answer is made up."""
    real = os.open

    def refusing(path, flags, *rest, **options):
        if flags & os.O_CREAT:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)
        return real(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", refusing)
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)


@pytest.mark.parametrize("command", TABLES + PLOTS + MODELS + OTHERS)
def test_a_read_only_folder(run, read_only, command):
    name = "out.png" if command in PLOTS else "out.csv" if command in TABLES else "out"
    run(*command.format(name).split()).refused(f"can't write {name!r}: Read-only")


def test_a_model_that_can_not_be_updated_in_place(run, read_only):
    run("update", "m", "absent.csv").refused("can't write 'm': Read-only")


@pytest.mark.parametrize("command", TABLES + PLOTS)
def test_an_unknown_suffix(run, command):
    run(*command.format("out.docx").split()).refused(".png" if command in PLOTS else ".parquet")


@pytest.mark.parametrize("command", MODELS)
def test_a_file_that_is_no_model(run, command):
    Path("notes").write_text("mine")
    run(*command.format("notes").split()).refused("not a model file")


@pytest.mark.parametrize("command", REPORTS)
def test_a_report_does_not_replace_a_table(run, command):
    Path("other.csv").write_text("x,y\n1,2\n")
    run(*command.format("other.csv").split()).refused("not a report")
    assert Path("other.csv").read_text() == "x,y\n1,2\n"


def test_a_report_replaces_a_report_of_any_name(run):
    assert run("show", "m", "--report", "page").status == 0
    assert run("show", "m", "--report", "page", "--unit", "zł").status == 0
    assert "zł" in Path("page").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_a_link_into_a_missing_folder_and_a_name_too_long(run):
    Path("link").symlink_to("absent/m")
    run(*MODELS[0].format("link").split()).refused("can't write 'link': No such file")
    run(*MODELS[0].format("m" * 300).split()).refused("too long")


def test_the_check_changes_nothing(tmp_path):
    for name in "m", "new":
        atomic.rehearse(tmp_path / name)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [MODEL.read_bytes()]
