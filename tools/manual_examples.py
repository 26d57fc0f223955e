"""Run the manual's examples, and write what they print into its pages.

    python tools/manual_examples.py [--folder FOLDER] [PAGE ...]

The README and then the pages, in the order of mkdocs.yml, share one folder, as a reader's commands
would. To redo one page, give a `--folder` that an earlier run has filled.

| block | what is done with it |
| --- | --- |
| `console` | Each `$` command is run, and what it prints goes below it. |
| `shell` | Each command is run, and its output is not shown. |
| `python` | It is run, with the names of the page's earlier blocks. It prints into an `output`. |
| `csv title="NAME"` | It is saved as that file. |
| `sh`, `py` | It needs a server or the network, and is not run. |

A command must exit with status 0, unless it ends in the comment `# exits with 1`. If its output as
shown ends in a line `...`, only as many paragraphs are kept as are shown.
"""

import argparse
import io
import math
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[1]
WIDTH = 88
BLOCK = re.compile(
    r"^```(?P<kind>\w+)(?: title=\"(?P<name>[^\"]+)\")?\n(?P<body>.*?)^```\n"
    r"(?:\n```output\n.*?^```\n)?",
    re.MULTILINE | re.DOTALL,
)
# A command starts a line with "$ ". One that is itself output, as in the demo's, follows a blank.
COMMAND = re.compile(r"^(?<!\n\n)\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
NUMBER = re.compile(r"(-?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:e[-+]?\d+)?)")


def pages() -> list[Path]:
    listed = re.findall(r"[\w/-]+\.md$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    return [ROOT / "README.md", *(ROOT / "docs" / name for name in listed)]


def words(command: str) -> list[str]:
    return shlex.split(command.replace("\\\n", " "), comments=True)


def agree(shown: str, printed: str) -> bool:
    """Whether two texts have the same words, and numbers that differ only slightly."""
    old, new = NUMBER.split(shown), NUMBER.split(printed)
    if ["".join(part.split()) for part in old[::2]] != ["".join(p.split()) for p in new[::2]]:
        return False
    return all(map(_close, old[1::2], new[1::2]))


def _close(shown: str, printed: str) -> bool:
    last_digit = 10.0 ** -min(len(shown.partition(".")[2]), 3)
    old, new = (float(each.replace(",", "")) for each in (shown, printed))
    return math.isclose(old, new, rel_tol=0.05, abs_tol=2 * last_digit)


class _Screen(io.StringIO):
    """Collects both streams in order. Only standard output is a terminal, so no bar is drawn."""

    encoding = "utf-8"

    def __init__(self, written: list[str], terminal: bool) -> None:
        super().__init__()
        self.written, self.terminal = written, terminal

    def write(self, text: str) -> int:
        self.written.append(text)
        return len(text)

    def isatty(self) -> bool:
        return self.terminal


@contextmanager
def _captured(out: list[str], errors: list[str]) -> Iterator[None]:
    with (
        patch.dict(os.environ, COLUMNS=str(WIDTH)),
        redirect_stdout(_Screen(out, terminal=True)),
        redirect_stderr(_Screen(errors, terminal=False)),
    ):
        yield


def _wrapped(printed: str) -> str:
    """Colours are dropped, and long sentences folded as on a screen. Tables are left alone."""
    printed = re.sub(r"\x1b\[[\d;]*m", "", printed)
    lines = [
        textwrap.fill(line, WIDTH, break_on_hyphens=False, break_long_words=False)
        if len(line) > WIDTH and "  " not in line.strip()
        else line.rstrip()
        for line in printed.rstrip().splitlines()
    ]
    return "".join(f"{line}\n" for line in lines)


def _cut(printed: str, like: str) -> str:
    if not like.endswith("\n...\n"):
        return printed
    return "\n\n".join(printed.rstrip().split("\n\n")[: like.count("\n\n") + 1]) + "\n...\n"


class Reader:
    """Follows the manual in the current folder. A fit that two pages show is run once."""

    def __init__(self) -> None:
        self.fits: dict[tuple[str, ...], str] = {}
        self.files: dict[str, str] = {}

    def follow(self, page: Path) -> str:
        """The page's text, with the output that its examples give now."""
        names = {"__name__": "__main__"}
        return BLOCK.sub(lambda block: self._block(block, page, names), page.read_text("utf-8"))

    def _block(self, block: re.Match[str], page: Path, names: dict[str, str]) -> str:
        kind, name, body = block.group("kind", "name", "body")
        if kind == "console":
            _, *parts = COMMAND.split(body)
            runs = [
                f"$ {command}\n{_cut(self._command(command), like=shown)}"
                for command, shown in zip(parts[::2], parts[1::2], strict=True)
            ]
            return f"```console\n{''.join(runs)}```\n"
        if kind == "python":
            out: list[str] = []
            with _captured(out, []):
                exec(compile(body, str(page), "exec"), names)
            printed = _wrapped("".join(out))
            return f"```python\n{body}```\n" + (f"\n```output\n{printed}```\n" if printed else "")
        if kind == "shell":
            for command in body.replace("\\\n", " ").splitlines():
                self._command(command)
        if kind == "csv" and name:
            if self.files.setdefault(name, body) != body:
                raise ValueError(f"{page.name} gives {name} other contents than an earlier page")
            Path(name).write_text(body, "utf-8")
        return block[0]

    def _command(self, command: str) -> str:
        from minrisk.cli import main

        program, *arguments = key = tuple(words(command))
        if key in self.fits:
            return self.fits[key]
        out: list[str] = []
        status = 0
        with _captured(out, out):
            if program == "minrisk":
                status = main(arguments)
            elif program == "python":
                runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
            else:
                out.append(subprocess.check_output(command, shell=True, encoding="utf-8"))
        printed = _wrapped("".join(out))
        if status != command.endswith("# exits with 1"):
            raise RuntimeError(f"status {status} from {command}\n{printed}")
        if arguments[0] in ("fit", "forecast"):
            self.fits[key] = printed
        return printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pages", nargs="*", type=lambda name: Path(name).resolve())
    parser.add_argument("--folder", help="where the examples' files are kept")
    given, reader = parser.parse_args(), Reader()
    place = nullcontext(given.folder) if given.folder else tempfile.TemporaryDirectory()
    with place as folder, chdir(folder):
        for page in given.pages or pages():
            if (text := reader.follow(page)) != page.read_text("utf-8"):
                page.write_text(text, "utf-8")
                print(f"Rewrote {page}", file=sys.stderr)


if __name__ == "__main__":
    main()
