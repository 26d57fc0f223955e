"""A column as its distinct texts, and the spellings of a missing cell."""

from dataclasses import dataclass
from uuid import UUID

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints, Mask

# Missing in any column.
MARKERS = frozenset(
    {"?", "n/a", "n.a.", "null", "(null)", "nan", "<na>", "nat", "\\n", "#n/a", "#na", "#null!"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#spill!", "#calc!", "#field!"}
    | {"#blocked!", "#connect!", "#busy!", "#unknown!", "#python!", "#getting_data"}
)
# Missing among numbers and dates, but possibly a real category.
WORDS = frozenset({"na", "none", "nil", "missing", "unknown", ".", "-", "--", "\u2013", "\u2014"})
_SHORT = 1000  # rows, which Python tells apart in less time than Polars takes to start


@dataclass(frozen=True)
class Cells:
    """Row i holds `texts[codes[i]]`, so each distinct text is parsed once. Null is ""."""

    texts: pl.Series
    codes: Ints

    @classmethod
    def of(cls, series: pl.Series) -> "Cells":
        if len(series) <= _SHORT:
            seen: dict[str, int] = {}
            cells = [seen.setdefault(cell or "", len(seen)) for cell in as_text(series).to_list()]
            texts = pl.Series(series.name, list(seen), pl.String)
            return cls(texts.str.strip_chars(), np.array(cells, np.intp))
        text = as_text(series).fill_null("")
        distinct = text.unique(maintain_order=True)
        codes = text.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.intp)
        return cls(distinct.str.strip_chars(), codes)

    def missing(self, extra: tuple[str, ...]) -> Mask:
        """Which texts stand for a missing number or date."""
        if len(self.texts) <= _SHORT:
            absent = {"", *MARKERS, *WORDS, *extra}
            return np.array([text.lower() in absent for text in self.texts.to_list()], bool)
        return self.texts.str.to_lowercase().is_in(["", *MARKERS, *WORDS, *extra]).to_numpy()


@dataclass(frozen=True)
class Parsed:
    """A column read as numbers or dates. `values` is NaN where missing or `unreadable`."""

    values: Floats
    unreadable: Mask
    timed: bool = False  # the cells were times of day or durations, and `values` are seconds


def is_opaque(series: pl.Series) -> bool:
    """Whether the cells are lists, records or bytes, which have no reading as one value."""
    return series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object)


def as_text(series: pl.Series) -> pl.Series:
    if is_opaque(series):
        texts = [None if cell is None else str(cell) for cell in series.to_list()]
        return pl.Series(series.name, texts, pl.String)
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if series.dtype == pl.Duration:
        series = series.dt.total_microseconds() / 1e6
    if series.dtype == pl.Datetime:
        return series.cast(pl.String).str.replace(r"\.0+($|[+-])", "${1}")
    return series.cast(pl.String)


def widened(series: pl.Series) -> pl.Series:
    """32-bit floats as the numbers that they show: 0.1, not 0.10000000149."""
    return series.cast(pl.String).cast(pl.Float64) if series.dtype == pl.Float32 else series


def written(series: pl.Series) -> pl.Series:
    """As `as_text`, with nothing lost: bytes as UUIDs, text or hex digits, and a time's fraction.

    `as_text` can't change, since model files hold hashes of what it gives.
    """
    if series.dtype == pl.Time:
        return series.dt.to_string("%H:%M:%S%.f")
    if series.dtype != pl.Binary:
        return as_text(series)
    cells = series.to_list()
    spell = (lambda cell: str(UUID(bytes=cell))) if are_uuids(series) else _spelt
    return pl.Series(series.name, [None if c is None else spell(c) for c in cells], pl.String)


def are_uuids(series: pl.Series) -> bool:
    """Whether these are bytes as Arrow and Parquet keep a UUID. Polars drops that type."""
    cells = series.drop_nulls()
    if series.dtype != pl.Binary or not (cells.bin.size() == 16).all():
        return False
    return any(_spelt(cell).encode() != cell for cell in cells)


def _spelt(cell: bytes) -> str:
    text = cell.decode(errors="surrogateescape")
    return text if text.isprintable() else cell.hex()
