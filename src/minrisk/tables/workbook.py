"""One sheet of a workbook as a table."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath
from xml.etree import ElementTree

import polars as pl

from minrisk.errors import InputError, listing, no_such
from minrisk.tables import grid, limits
from minrisk.tables.source import ReadOptions, Source

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_DAMAGED = "it is not a workbook, or it is damaged or locked"


def from_workbook(data: bytes, options: ReadOptions) -> Source:
    import fastexcel

    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), options.sheet)
        book = fastexcel.read_excel(data)
        name = book.sheet_names[0] if options.sheet is None else options.sheet
        if name not in book.sheet_names:
            raise no_such("sheet", name, book.sheet_names)
        texts, numbers = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        ElementTree.ParseError,
        LookupError,
        RuntimeError,
        ValueError,
    ) as error:
        raise InputError(_DAMAGED) from error
    cells = pl.DataFrame([_column(*pair) for pair in zip(texts, numbers, strict=True)])
    header = grid.header(enumerate(map(list, cells.iter_rows()), 1), options)
    below = enumerate(map(list, cells[header.line :].iter_rows()), header.line + 1)
    parts, notes = grid.laid_out(header, [grid.body(below, header.names, options)], options, None)
    if options.sheet is None and len(book.sheet_names) > 1:
        notes.insert(0, f"read the first of the sheets {listing(book.sheet_names)}; see --sheet")
    return replace(grid.whole(parts, notes), sheets=len(book.sheet_names))


def _check_size(archive: zipfile.ZipFile, sheet: str | None) -> None:
    """The library sets memory aside for every cell up to the last one that is filled."""
    limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()))
    if archive.testzip():  # the sizes are as stated
        raise InputError(_DAMAGED)
    rows, letters, rest = 0, {b""}, b""
    for member in _members(archive, sheet):
        with archive.open(member) as stream:
            while block := stream.read(1 << 20):
                if cells := _FILLED_CELL.findall(rest + block):
                    letters.update(column for column, _ in cells)
                    rows = max(rows, int(cells[-1][1]))
                rest = block[block.rfind(b"</") :][-500:]
    last = max(letters, key=lambda column: (len(column), column))
    limits.check_span(rows, sum(26**k * (letter - 64) for k, letter in enumerate(last[::-1])))


def _members(archive: zipfile.ZipFile, sheet: str | None) -> list[str]:
    """Where an xlsx file keeps this sheet, or its first."""
    if "xl/workbook.xml" not in archive.namelist():
        return []
    book, links = (
        ElementTree.fromstring(archive.read(name))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    chosen = [each for each in book.iterfind(".//{*}sheet") if sheet in (None, each.get("name"))]
    ids = [value for each in chosen[:1] for key, value in each.items() if key.endswith("}id")]
    files = [PurePosixPath(link.attrib["Target"]).name for link in links if link.get("Id") in ids]
    return [name for name in archive.namelist() if PurePosixPath(name).name in files]


def _column(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """A sheet's column as text, with the digits that the library's own text rounds away."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(rounded, texts)
    return exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}").fill_null("")
