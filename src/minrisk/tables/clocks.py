"""Times of day and durations as people write them, in seconds: `10:50 PM`, `36:00`, `1h 30m`."""

import numpy as np
import polars as pl

from minrisk.arrays import Floats

HOURS, MINUTES = STYLES = "h:mm", "m:ss"
"""What a column means by `12:30`. Each stands as the unit of a column of times."""

_AMOUNT = r"\d+(?:[.,]\d+)?"
_UNITS = {"d": "d|(?i:days?)", "h": "h|(?i:hrs?|hours?)", "m": "m|(?i:mins?|minutes?)"}
_UNITS["s"] = "s|(?i:secs?|seconds?)"
_WORDS = "".join(f"(?:(?<{k}>{_AMOUNT}) ?(?:{unit}),? ?)?" for k, unit in _UNITS.items())
_ISO = "".join(f"{'T?' * (k == 'h')}(?:(?<{k}>{_AMOUNT}){k.upper()})?" for k in _UNITS)
_SIXTY = r"[0-5]\d(?:[.,]\d+)?"
_FORMS = (
    # As Python and pandas write a duration, only the days take the sign.
    rf"(?i)(?:(?<d>-?\d+)(?: days?,? \+?|d )|(?<minus>-))?(?<h>\d+):(?<m>[0-5]\d):(?<s>{_SIXTY})z?",
    rf"(?<minus>-)?(?<d>\d+)[.:](?<h>[0-2]\d):(?<m>[0-5]\d):(?<s>{_SIXTY})",
    rf"(?i)(?<h>0?\d|1[0-2])(?:[:.](?<m>[0-5]\d)(?::(?<s>{_SIXTY}))?)? ?(?<half>[ap])\.?m\.?",
    r"(?<minus>-)?(?<m>\d+):(?<s>[0-5]\d[.,]\d+)",
    r"(?<h>\d+) ?h ?(?<m>[0-5]\d)",
    rf"(?<minus>-)?P{_ISO}",
    rf"(?<minus>-)?{_WORDS}",
)
_PAIRS = {
    HOURS: r"(?<minus>-)?(?<h>\d+):(?<m>[0-5]\d)",
    MINUTES: r"(?<minus>-)?(?<m>\d+):(?<s>[0-5]\d)",
}
# `3 days` is a number with a unit, unless other cells have other units. `3m` may be months.
_LONE = rf"^{_AMOUNT} ?(h|s|(?i:(?:day|hr|hour|min|minute|sec|second)s?))$"
_SURE = r"\d:\d\d|\d ?[aApP]\.?[mM]|^-?P(\d+D)?T\d|\d ?[dhm][a-z]*,? ?\d"
_MONTHS = r"^-?P[^T]*M"


def clock_style(texts: pl.Series) -> str:
    """One of `STYLES` if some of these texts are surely times, and otherwise ""."""
    counted = texts.filter(texts.str.contains(r"\d"))
    if counted.str.contains(_LONE).all() and counted.str.extract(_LONE).n_unique() > 1:
        return HOURS
    sure = counted.filter(counted.str.contains(_SURE))
    if sure.is_empty() or np.isnan(seconds(sure.head(1000), HOURS)).all():
        return ""
    values = seconds(sure, HOURS)
    # Among race times such as 1:02:10, 59:30 is under an hour.
    pairs = sure.str.contains(f"^{_PAIRS[HOURS]}$").to_numpy()
    longest, others = (np.fmax.reduce(values[rows], initial=0) / 3600 for rows in (pairs, ~pairs))
    return MINUTES if others > 0 and max(others, 24) < longest < 60 else HOURS


def seconds(texts: pl.Series, style: str) -> Floats:
    """Each text's duration, or its time since midnight; NaN for none."""
    texts = texts.str.normalize("NFKC")
    usable = texts.str.contains(r"\d") & ~texts.str.contains(_MONTHS)
    found = [_read(texts, f"^(?:{form})$") for form in (*_FORMS, _PAIRS[style])]
    return np.where(usable.to_numpy(), np.fmax.reduce(found), np.nan)


def _read(texts: pl.Series, pattern: str) -> Floats:
    matched = texts.str.contains(pattern).to_numpy()
    values = np.full(len(texts), np.nan)
    if matched.any():
        parts = texts.filter(matched).str.extract_groups(pattern).struct.unnest()
        blank = pl.Series([None] * len(parts), dtype=pl.String)
        *amounts, half, minus = (
            parts.get_column(name, default=blank) for name in (*_UNITS, "half", "minus")
        )
        d, h, m, s = (
            amount.str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0).to_numpy()
            for amount in amounts
        )
        if not half.has_nulls():
            h = h % 12 + 12 * half.is_in(["p", "P"]).to_numpy()
        values[matched] = np.where(minus.is_null(), 1, -1) * (((d * 24 + h) * 60 + m) * 60 + s)
    return values.round(6)
