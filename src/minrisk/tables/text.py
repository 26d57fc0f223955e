"""From bytes to text, and from text to rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from minrisk.errors import InputError, listing
from minrisk.tables.grid import Row
from minrisk.tables.limits import MOST_CHARACTERS, MOST_COLUMNS, check_columns
from minrisk.tables.source import ReadOptions

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
UNKNOWN = "it isn't UTF-8, UTF-16 with a BOM, or Windows-1252 text; see --encoding"
GUESSED = "read as Windows-1252 text; if letters look wrong, see --encoding"


def decode(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    notes = []
    if encoding is None:
        from charset_normalizer import from_bytes

        # Validity tells these apart. Judging by looks takes a lone "€5" for Windows-1252.
        valid = from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
        )
        if not valid or b"\0\0\0" in (data[:6:2], data[1:6:2]):
            raise InputError(UNKNOWN)
        encoding = min((match.encoding for match in valid), key=_ENCODINGS.index)
        if encoding == "cp1252" and not data.isascii():
            notes.append(GUESSED)
    try:
        return data.decode(encoding).removeprefix("\ufeff"), notes
    except (LookupError, UnicodeError) as error:
        raise InputError(f"--encoding {listing([encoding])}: {error}") from error


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def find_separator(text: str, options: ReadOptions) -> tuple[str, str | None]:
    """The text with any `sep=` line emptied, and its separator; None for one column."""
    declared = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text)
    text = text[declared.end() if declared else 0 :].rstrip("\r\n")
    given = "\t" if options.separator == "tab" else options.separator
    return text, given or (declared[1] if declared else _separator(text))


def _separator(text: str) -> str | None:
    from clevercsv import Detector

    sample = "".join(islice(io.StringIO(text[:200_000].replace("\0", ""), newline=None), 40))
    # CleverCSV takes time in the square of the length of a cell that isn't ASCII.
    sample = re.sub(r"""([^,;\t|\n"']{100})[^,;\t|\n"']+""", r"\1", sample)
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample else None
    return dialect.delimiter or None if dialect else None


def is_padded(text: str, separator: str) -> bool:
    """A quote after a space opens a cell only if spaces go."""
    return f'{separator} "' in text


def split(lines: Iterable[str], separator: str, padded: bool, first: int = 1) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    line = first
    try:
        for cells in reader:
            if len(cells) > MOST_COLUMNS:
                check_columns(len(cells), f"line {line}")
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        long = f"or an overlong cell (the most is {MOST_CHARACTERS:,} characters)"
        cause = long if "field limit" in str(error) else f"({error})"
        raise InputError(f"line {line} has a stray quote {cause}") from error
