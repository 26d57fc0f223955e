"""Dates and exact numbers that a database sends as text."""

import polars as pl

_MOST_DIGITS = 38


def parsed(texts: pl.Series, kind: pl.DataType) -> pl.Series:
    """The texts in that type, with null for those that it can't hold."""
    if isinstance(kind, pl.Datetime):
        form = "%Y-%m-%d %H:%M:%S%.f" + "%:z" * bool(kind.time_zone)
        return texts.str.to_datetime(form, time_unit="us", time_zone=kind.time_zone, strict=False)
    if kind == pl.Date:
        return texts.str.to_date("%Y-%m-%d", strict=False)
    if kind == pl.Time:
        return texts.str.to_time("%H:%M:%S%.f", strict=False)
    return texts.cast(kind, strict=False)


class TextTypes:
    """The `types` that hold every cell so far. One `infinity` or NaN leaves its column as text."""

    def __init__(self, types: dict[str, pl.DataType]) -> None:
        self.types = types
        self._digits = dict.fromkeys(types, 0)  # before the point

    def add(self, page: pl.DataFrame) -> None:
        for name, kind in list(self.types.items()):
            if (texts := page[name].drop_nulls()).is_empty():
                continue
            if isinstance(kind, pl.Decimal):
                parts = texts.str.strip_prefix("-").str.split_exact(".", 1).struct.unnest()
                before, after = parts.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
                self._digits[name], scale = max(self._digits[name], before), max(kind.scale, after)
                if self._digits[name] + scale > _MOST_DIGITS:
                    del self.types[name]
                    continue
                self.types[name] = pl.Decimal(_MOST_DIGITS, scale)
            if parsed(texts, self.types[name]).has_nulls():
                del self.types[name]
