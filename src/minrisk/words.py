"""Numbers as people read them."""

import math
from collections.abc import Callable


def figure(value: float, digits: int = 4, toward: Callable[[float], int] = round) -> str:
    """About `digits` significant digits, and never fewer than the whole part has."""
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}"
    size = math.floor(math.log10(abs(value)))
    plain = -6 <= size < 15
    places = max(digits - 1 - size, 0) if plain else digits - 1 - size
    rounded = toward(round(value * 10.0**places, 6)) / 10.0**places if size > -290 else value
    if not plain:
        return f"{rounded:.{digits}g}"
    text = f"{rounded:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def at_most(value: float, digits: int = 4) -> str:
    """An upper bound, rounded up so that what is printed still holds."""
    return figure(value, digits, math.ceil)


def at_least(value: float, digits: int = 4) -> str:
    """A lower bound, rounded down so that what is printed still holds."""
    return figure(value, digits, math.floor)


def percent(share: float) -> str:
    """A level such as 0.95 or 0.9999, in full."""
    return f"{100 * share:.10g}%"


def rounded_percent(share: float) -> str:
    """To three digits, or to six from 99% on, where three could round it to 100%."""
    return f"{figure(100 * share, 3 if share < 0.99 else 6)}%"


def counted(count: float, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"
