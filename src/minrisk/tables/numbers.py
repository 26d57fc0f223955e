"""Numbers as people write them: `1,234.5`, `1.234,5 €`, `(12)`, `7%`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Mask
from minrisk.tables.cells import MARKERS

CURRENCY = r"(?:(?:US|[ACR])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY)"
EUROS = "€|EUR"  # where these are written, a point is as likely for thousands
ZERO = "^ -   (  )?$"  # as the Accounting format pads it, where it has no currency sign


@dataclass(frozen=True)
class Readings:
    """Each text's value if the decimal mark is a point, and if it is a comma; NaN for none."""

    point: Floats
    comma: Floats

    @classmethod
    def of(cls, texts: pl.Series) -> "Readings":
        point = texts.cast(pl.Float64, strict=False).to_numpy()
        if not (
            np.isnan(point) & _has(texts, r"[\d∞\p{Sc}]|[A-Z]{3} +-|- +[A-Z]{3}")
        ).any():  # the usual case, made quick
            grouped = _has(texts, r"^[+-]?[1-9]\d{0,2}\.\d{3}$")
            comma = np.where(_has(texts, r"\."), np.nan, point)
            comma[grouped] = np.round(1000 * point[grouped])
            return cls(point, comma)
        bare = (
            _from_accounts(_normal(pl.col("text")))
            .str.replace(r"^\((.*)\)$", "-${1}")
            .str.replace(rf"^([+-]?) ?{CURRENCY} ?| ?{CURRENCY}$", "${1}")
            .str.replace(r"^([\d.,]+)-$", "-${1}")
            .str.replace(r"^([+-]?)∞$", "${1}inf")
            .str.replace(r" ?%$", "e-2")
        )
        both = pl.DataFrame({"text": texts}).select(bare)
        both = both.select(point=_value(".", ","), comma=_value(",", "."))
        return cls(both["point"].to_numpy(), both["comma"].to_numpy())

    @property
    def readable(self) -> Mask:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> Mask:
        """Texts such as `1,234`, which have two values."""
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some text can't be read without."""
        pairs = ((".", self.comma), (",", self.point))
        return {mark for mark, other in pairs if (self.readable & np.isnan(other)).any()}

    def values(self, decimal: str | None) -> Floats:
        first, second = (self.comma, self.point) if decimal == "," else (self.point, self.comma)
        return np.where(np.isnan(first), second, first)


def in_accounting_format(texts: pl.Series) -> Mask:
    """The texts that are numbers only as a spreadsheet's Accounting format writes them."""
    text = _normal(pl.first())
    return texts.to_frame().select(_from_accounts(text) != text).to_series().to_numpy()


def _normal(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKC").str.replace_all("[\u2212\u2013]", "-")


def _from_accounts(text: pl.Expr) -> pl.Expr:
    """That format pads a sign away from its digits, and writes zero as a dash."""
    return (
        text.str.replace_all("  +", " ")
        .str.replace(rf"^(?:{CURRENCY} ?[-\u2014]|[-\u2014] ?{CURRENCY})$", "0")
        .str.replace(rf"^{CURRENCY} ?(\(.*\))$|^(\(.*\)) ?{CURRENCY}$", "${1}${2}")
        .str.replace(r"^([-(]) (\d)", "${1}${2}")
        .str.replace(r" \)$", ")")
    )


def _has(texts: pl.Series, pattern: str) -> Mask:
    return texts.str.contains(pattern).to_numpy()


def _value(decimal: str, thousands: str) -> pl.Expr:
    group = f"[{thousands} '\u2019]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+{group}\d{{3}}"  # or lakhs
    fraction = rf"(?:[{decimal}]\d*)?"
    forms = rf"(?:{grouped}){fraction}(?:e-2)?|\d*{fraction}(?:e[+-]?\d+)?|inf|infinity"
    pattern = f"(?i)^[+-]?(?:{forms})$"
    text = pl.col("text")
    digits = text.str.replace_all(group, "").str.replace(",", ".", literal=True)
    return pl.when(text.str.contains(pattern)).then(digits.cast(pl.Float64, strict=False))


def are_numbers(texts: list[str]) -> Mask:
    return Readings.of(pl.Series(texts, dtype=pl.String).str.strip_chars()).readable


def typed(series: pl.Series, decimal: str | None) -> pl.Series:
    """A text column as numbers if that loses nothing: no leading zeros, no overlong IDs."""
    text = series.str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in(["", "na", *MARKERS]), None)
    if text.null_count() == len(text):
        return series
    if text.str.contains(r"^-?(0|[1-9][0-9]{0,14})$").all():
        return text.cast(pl.Int64)
    if decimal == ",":
        if text.str.contains(".", literal=True).any():
            return series
        text = text.str.replace(",", ".", literal=True)
    plain = text.str.contains(r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$").all()
    return text.cast(pl.Float64) if plain else series
