"""Results to standard output; notes and progress to standard error."""

import json
import logging
import math
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields, is_dataclass
from typing import Any, TextIO

from minrisk.stopping import undoing
from minrisk.words import figure


def _printable(text: str, stream: TextIO) -> str:
    """Control characters in users' text are shown, not obeyed."""
    shown = "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp") else c for c in text
    )
    encoding = stream.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def say(*paragraphs: str, indent: str = "", first: str | None = None) -> None:
    """Print each paragraph, wrapped on a terminal. With none, print a blank line.

    A paragraph's `first` line may have another margin than the `indent`.
    """
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    for paragraph in paragraphs or ("",):
        lines = textwrap.wrap(
            _printable(paragraph, sys.stdout), width - len(indent), break_on_hyphens=False
        )
        print((indent if first is None else first) * bool(lines) + f"\n{indent}".join(lines))


def note(*lines: str) -> None:
    for line in lines:
        print(_printable(line, sys.stderr), file=sys.stderr)


def notes(lines: Iterable[str]) -> None:
    note(*(f"note: {line}" for line in dict.fromkeys(lines)))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notes([record.getMessage()])


@contextmanager
def logged_as_notes() -> Iterator[None]:
    """What the library logs is what a command's user needs to be told."""
    logger = logging.getLogger("minrisk")
    handlers, level = logger.handlers, logger.level
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)
    # Dask logs a traceback for a lost scheduler, which the command names in one line.
    dask = logging.getLogger("distributed.client")
    dask.disabled, was_disabled = True, dask.disabled
    try:
        yield
    finally:
        logger.handlers, dask.disabled = handlers, was_disabled
        logger.setLevel(level)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns: text to the left, numbers to the right, and None as a blank."""
    from rich.cells import cell_len

    body = list(rows)
    right = [any(isinstance(row[j], int | float) for row in body) for j in range(len(header))]
    lines = [[_printable(_cell(value), sys.stdout) for value in row] for row in [header, *body]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(text)) for width, text in zip(widths, line, strict=True)]
        cells = [g + t if r else t + g for t, g, r in zip(line, gaps, right, strict=True)]
        print(("  " + "  ".join(cells)).rstrip())


def _cell(value: object) -> str:
    return "" if value is None else figure(value) if isinstance(value, float) else str(value)


def print_json(result: object) -> None:
    """One strict JSON object: infinity is the string "inf", and NaN is null."""
    print(json.dumps(plain(result), indent=2, allow_nan=False))


def plain(value: Any) -> Any:
    """Dataclasses, arrays and tuples as JSON's own types."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if value is None or isinstance(value, int | float | str) else str(value)


@contextmanager
def progress_bar(shown: bool = True) -> Iterator[Callable[[str, int, int], None]]:
    """Yield `report(step, done, total)`, which draws a bar when standard error is a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield lambda step, done, total: None
        return
    from minrisk.cli.progress import StepBar

    bar = StepBar(lambda text: _printable(text, sys.stderr))
    with undoing(bar.stop), ExitStack() as stack:  # it hides the cursor
        stack.callback(bar.stop)
        bar.start()
        yield bar.report
