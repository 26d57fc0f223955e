"""Dates and times as people write them, in seconds since 1970 (UTC where a zone is given)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Mask

DAY = 86_400.0
YEAR = 365.2425 * DAY
LAST_YEAR = 2068
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?<m>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_ORDINAL = r"(?<d>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?<y>\d{4}|\d\d)"
_FULL_YEAR = r"(?<y>(?:19|20)\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_HOURS_EAST = {
    -10: "hst",
    -9: "akst",
    -8: "pst akdt",
    -7: "pdt mst",
    -6: "mdt",
    -5: "est",
    -4: "edt",
    -3: "brt",
    0: "z ut utc gmt wet",
    1: "cet mez west wat",
    2: "cest mesz eet sast cat",
    3: "eest msk eat",
    5: "pkt",
    7: "ict wib",
    8: "awst hkt sgt pht",
    9: "jst kst",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
_ZONES = {name: 3600.0 * hours for hours, names in _HOURS_EAST.items() for name in names.split()}
# Each of these names several zones, so its times stand as they are written.
_ZONES |= dict.fromkeys(["adt", "amt", "ast", "bst", "cdt", "cst", "gst", "idt", "ist", "sst"], 0.0)
_TIME = (
    r"(?:(?:t|,? +)(?<H>\d\d?):(?<M>\d\d)(?::(?<S>[0-6]\d(?:\.\d+)?))? ?(?<half>am|pm)?"
    rf" ?(?<zone>{'|'.join(_ZONES)})?(?:(?<sign>[+-])(?<zH>\d\d):?(?<zM>\d\d)?)?)?"
)
_YEAR_LAST = r"^([a-z, ]+ [a-z]{3}) +(\d\d?) (\d\d?:.+) (\d{4})$"  # as `date` and Java write
_SPAN = r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$"  # as pandas writes a week
_ONE_WAY = (
    r"(?<y>\d{4})[-/.](?<m>\d\d?)[-/.](?<d>\d\d?)",
    rf"{_FULL_YEAR}-(?<m>\d\d)(?<d>)",
    r"(?<d>\d\d?)\.(?<m>\d\d?)\.(?<y>\d{4})",
    r"(?<d>\d\d)\.(?<m>\d\d)\.(?<y>\d\d)",
    rf"{_ORDINAL}[ /-]?{_NAME},?[ /-]?{_YEAR}",
    rf"{_NAME}[ /-]{_ORDINAL},?[ /-]{_YEAR}",
    rf"(?<d>){_NAME}[ -](?<y>\d{{4}})",
    rf"(?<y>\d{{4}})[ /-]?{_NAME}(?<d>)",
    rf"(?<y>\d{{4}})[ /-]{_NAME}[ /-]{_ORDINAL}",
    r"(?<y>\d{4}) ?[年년] ?(?<m>\d\d?) ?[月월] ?(?<d>\d\d?) ?[日일]",
    r"(?<y>\d{4}) ?[年년] ?(?<m>\d\d?) ?[月월](?<d>)",
    rf"(?<d>){_NAME}(?:-| ?')(?<y>\d\d)",
    rf"(?<d>)(?<m>\d\d?)[-/]{_FULL_YEAR}",
    rf"{_FULL_YEAR}(?:/|-?m)(?<m>\d\d)(?<d>)",
    rf"{_FULL_YEAR}(?<m>\d\d)(?<d>\d\d)(?:\.0)?",
)
_QUARTERS = (rf"^{_FULL_YEAR}[ /-]?q(?<n>[1-4])$", rf"^q(?<n>[1-4])[ /-]?{_FULL_YEAR}$")
_WEEK = rf"^{_FULL_YEAR}[ -]?w(?<n>\d\d?)$"
_HINT = r"\d[-/.]\d+[-/.]\d|\d{4}[ /-]?[qwm]\d|\d{4}[-/]\d|\d[-/]\d{4}|^\d{8}|^q\d"
_HINT += r"|[a-z]{3}\.?,?[ /-]?'?\d|^\d{4}[ /-]?(?:[a-z]{3}|[年년])"
_DAY_FIRST = rf"(?<d>\d\d?)[-/](?<m>\d\d?)[-/]{_YEAR}"
_MONTH_FIRST = rf"(?<m>\d\d?)[-/](?<d>\d\d?)[-/]{_YEAR}"


@dataclass(frozen=True)
class Dates:
    """Each text's time if the day comes first, and if the month does; NaN for none."""

    day_first: Floats
    month_first: Floats

    @classmethod
    def of(cls, texts: pl.Series, last_year: int = LAST_YEAR) -> "Dates":
        """A two-digit year falls in the century that ends with `last_year`."""
        texts = texts.str.normalize("NFKC").str.to_lowercase()
        texts = texts.str.replace(_YEAR_LAST, "$1 $2 $4 $3").str.replace(_SPAN, "$1")
        sure = np.full(len(texts), np.nan)
        if not texts.str.contains(_HINT).any():
            return cls(sure, sure)
        for pattern in _ONE_WAY:
            sure = np.fmax(sure, _seconds(texts, pattern, last_year))
        for pattern in (*_QUARTERS, _WEEK):
            sure = np.fmax(sure, _period_starts(texts, pattern))
        ways = (_seconds(texts, way, last_year) for way in (_DAY_FIRST, _MONTH_FIRST))
        return cls(*(np.fmax(sure, way) for way in ways))

    @property
    def readable(self) -> Mask:
        return ~(np.isnan(self.day_first) & np.isnan(self.month_first))

    @property
    def ambiguous(self) -> Mask:
        return np.abs(self.day_first - self.month_first) > 0

    def only(self, dayfirst: bool) -> Mask:
        """The texts that can be read in this order alone."""
        return self.readable & np.isnan(self.values(not dayfirst))

    def values(self, dayfirst: bool | None) -> Floats:
        return self.day_first if dayfirst else self.month_first


def years(seconds: Floats) -> Floats:
    return np.floor(1970 + seconds[~np.isnan(seconds)] / YEAR + 0.001)


def century_around(found: Floats, short: bool) -> int:
    """The last year of a century centred on these years, whose own is a guess if `short`."""
    if not len(found) or (found.min() > LAST_YEAR - 100 and found.max() < LAST_YEAR - 28):
        return LAST_YEAR
    middle = np.median(found)
    if short:  # their mean on a clock of a hundred years
        turn = np.angle(np.mean(np.exp(2j * np.pi * found / 100))) / (2 * np.pi)
        middle = 1950 + (100 * turn - 1950) % 100
    return 10 * round(middle / 10) + 50


def _period_starts(texts: pl.Series, pattern: str) -> Floats:
    """The first day of each quarter or ISO week."""
    if not texts.str.contains(pattern).any():
        return np.full(len(texts), np.nan)
    year, n = pl.col("y").cast(pl.Int32), pl.col("n").cast(pl.Int32)
    if pattern == _WEEK:
        fourth = pl.date(year, 1, 4)  # always in week 1
        monday = fourth.cast(pl.Int32) - fourth.dt.weekday() + 1
        start: pl.Expr = pl.when(n.is_between(1, 53)).then(monday + 7 * (n - 1))
    else:
        start = pl.date(year, 3 * n - 2, 1).cast(pl.Int32)
    parts = texts.str.extract_groups(pattern).struct.unnest()
    return parts.select(start * DAY).to_series().to_numpy()


def _seconds(texts: pl.Series, date: str, last_year: int) -> Floats:
    pattern = f"^{_WEEKDAY}{date}{_TIME}$"
    if not texts.str.contains(pattern).any():
        return np.full(len(texts), np.nan)

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    full = (last_year - (last_year - part("y")) % 100).cast(pl.Int32).cast(pl.String)
    year = pl.when(pl.col("y").str.len_chars() == 2).then(full).otherwise("y")
    month = pl.col("m").replace(_MONTHS, [str(number) for number in range(1, 13)])
    day = pl.concat_str(year, month, pl.col("d").replace("", "1"), separator="-")
    days = day.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32)
    clock = part("H") % 12 + 12 * (pl.col("half") == "pm")
    hour = pl.when(pl.col("half").is_null()).then(part("H")).otherwise(clock)
    zone = (3600 * part("zH") + 60 * part("zM")) * pl.when(sign="-").then(-1).otherwise(1)
    named = pl.col("zone").replace_strict(_ZONES, default=0.0)
    zone = pl.when(pl.col("sign").is_null()).then(named).otherwise(zone)
    seconds = days * DAY + 3600 * hour + 60 * part("M") - zone + part("S")
    valid = (part("H") <= 24) & (part("M") < 60)
    parts = texts.str.extract_groups(pattern).struct.unnest()
    return parts.select(pl.when(valid).then(seconds)).to_series().to_numpy()
