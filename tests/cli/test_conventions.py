"""What all commands have in common."""

import shutil
import subprocess
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest

from minrisk.cli import COMMANDS, build

# Each names a choice or a result that is the command's own, so its help says which.
OWN = {"--by", "--candidates", "--k", "--limit", "--model", "--output", "--rows", "--time"}
OWN |= {"--ignore", "--seed"}


def arguments():
    app = build()
    for command in COMMANDS:
        for argument in app[command].assemble_argument_collection(parse_docstring=True):
            if argument.show:
                yield command, argument


def test_an_option_has_one_spelling_and_one_help():
    helps, spellings, names = defaultdict(set), defaultdict(set), defaultdict(set)
    for command, argument in arguments():
        assert argument.parameter.help, (command, argument.name)
        text = argument.parameter.help.partition(" By default")[0]
        helps[argument.name].add(text)
        if argument.name.startswith("--"):
            spellings[argument.name].add(tuple(argument.parameter.name))
            names[text].add(argument.name)
    assert {
        name: texts for name, texts in helps.items() if name not in OWN and len(texts) > 1
    } == {}
    assert all(len(helps[name]) > 1 for name in OWN)
    assert all(len(each) == 1 for each in spellings.values())
    # Where --output may be a table or a picture, --save is for the model alone.
    assert [each for each in names.values() if len(each) > 1] == [{"--output", "--save"}]


def test_every_command_takes_json_and_every_table_the_reading_options():
    taken = defaultdict(set)
    for command, argument in arguments():
        taken[command].add(argument.name)
    assert all("--json" in taken[command] for command in COMMANDS)
    reading = taken["inspect"] - {"DATA"}
    assert all(reading <= names for names in taken.values() if names & {"DATA", "POOL"})


def test_version(run):
    assert run("--version").out.strip() == version("minrisk")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(("typed", "word"), [("cer", "certify"), ("fit t.csv --targ", "--target")])
def test_completion_in_bash(run, tmp_path, monkeypatch, typed, word):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert run("--install-completion", "--shell", "bash", "-o", tmp_path / "complete").status == 0
    script = (
        f"source ./complete; COMP_WORDS=(minrisk {typed}); COMP_CWORD={len(typed.split())}\n"
        "$(complete -p minrisk | sed 's/.*-F \\([^ ]*\\).*/\\1/'); echo \"${COMPREPLY[@]}\""
    )
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [word]


@pytest.mark.slow
def test_control_characters_in_names_never_reach_the_terminal(run):
    name, labels = "x\x1b[2J\x07", ["a\x1b]0;t\x07", "b\x9b1m\u202e"]
    columns = {name: [k * 7 % 11 for k in range(60)], "y": labels * 30, "n\x1b[1m": [None] * 60}
    pl.DataFrame(columns).write_csv("t.csv")
    for command in (
        ("inspect", "t.csv"),
        ("fit", "t.csv", "--target", "y", "--candidates", "logistic", "-o", "m"),
        ("decide", "m", "t.csv", "-o", "out.csv"),
        ("distribution", "t.csv", "--column", "y"),
        ("reduce", "t.csv"),
        ("fit", "t.csv", "--target", "x"),
    ):
        result = run(*command)
        assert (result.out + result.err).replace("\n", "").isprintable(), command
    assert name in Path("out.csv").read_text("utf-8")
