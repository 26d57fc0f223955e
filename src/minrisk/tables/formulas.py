"""The apostrophe that keeps a spreadsheet from running text as a formula, put on and taken off."""

import polars as pl

from minrisk.tables.numbers import Readings


def guarded(texts: pl.Series) -> pl.Series:
    return ("'" + texts).zip_with(_risky(texts), texts).alias(texts.name)


def unguarded(texts: pl.Series) -> pl.Series:
    """The reverse of `guarded`."""
    return texts.str.strip_prefix("'").zip_with(_risky(texts), texts)


def _risky(texts: pl.Series) -> pl.Series:
    """Numbers and `-` are safe. Apostrophes already there don't count, so that they come back."""
    bare = texts.str.strip_chars_start("'").fill_null("")
    risky = bare.str.contains(r"^\s*[=+@-]") & bare.str.contains(r"[^\s+-]")
    if risky.any():
        risky &= ~pl.Series(Readings.of(bare.str.strip_chars()).readable)
    return risky
