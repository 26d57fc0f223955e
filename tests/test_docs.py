"""The manual's examples print what it shows, its links lead somewhere, and it stays short."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from minrisk import cli

ROOT = Path(__file__).resolve().parents[1]
examples = SimpleNamespace(**runpy.run_path(str(ROOT / "tools" / "manual_examples.py")))
PAGES = examples.pages()
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.mark.slow
def test_the_examples_print_what_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader = examples.Reader()
    for page in PAGES:
        shown, printed = page.read_text("utf-8"), reader.follow(page)
        if not examples.agree(shown, printed):
            assert shown == printed, f"{page.name} is out of date: run `make manual-output`"


def test_output_may_differ_in_its_last_digits_alone():
    shown = "cost 1,204.5 on\n750 rows, or 0.31"
    assert examples.agree(shown, "cost 1,210  on 750\nrows, or 0.3012")
    assert not examples.agree(shown, "cost 1,500 on 750 rows, or 0.31")
    assert not examples.agree(shown, "gain 1,204.5 on 750 rows, or 0.31")


@each_page
def test_commands_that_are_not_run_still_parse(page):
    blocks = [b["body"] for b in examples.BLOCK.finditer(page.read_text("utf-8")) if b[1] == "sh"]
    for command in re.findall(r"^minrisk ((?:.*\\\n)*.*)", "".join(blocks), re.MULTILINE):
        cli.build().parse_args(examples.words(command), exit_on_error=False)


@each_page
def test_links_resolve(page):
    prose = examples.BLOCK.sub("", page.read_text("utf-8"))
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_page_is_in_the_navigation():
    assert set(PAGES[1:]) == set((ROOT / "docs").rglob("*.md"))


def test_the_guide_and_the_theory_stay_short():
    """Words are counted as `wc -w` does, with the code and its output."""
    pages = [page for page in PAGES if page.parent.name in ("guide", "theory")]
    assert sum(len(page.read_text("utf-8").split()) for page in pages) <= 16_000
