"""One input of a model, learned from one column without looking at the target."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.labels import TRUTHS
from minrisk.tables.dates import DAY, YEAR
from minrisk.tables.schema import RARE
from minrisk.tables.spelling import respelled

MOST_LEVELS = 1000
MOST_DUMMIES = 64
_POOL = 10  # the rows that a level for all rare categories needs
_MOST_KNOTS = 100


@dataclass(frozen=True)
class Feature:
    """A number is coded as (x - centre) / scale. A category is its position in `keys`.

    `keys` has "" for missing. A last share with no key is the pool of rare categories. Besides
    its value, a number has the parts present and rank; a date has time, weekday, sine, cosine and
    hour; and a text has length, score and component.
    """

    name: str
    column: str
    kind: str  # number or category
    part: str = "value"
    centre: float = 0.0
    scale: float = 1.0
    low: float = 0.0  # standardised; a time is clipped to low and high, and
    high: float = 0.0  # any other number grows logarithmically past them
    has_missing: bool = False
    keys: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    dummies: int = MOST_DUMMIES  # the most levels with a dense column; at 0, a number has none
    knots: tuple[float, ...] | None = None  # for a rank: the values at evenly spaced ranks
    output: int | None = None  # for a score or a component: its place in the column's `TextMap`
    respells: bool = False  # whether a slip in a level's spelling is read as that level
    has_slips: bool = False  # in the fitting rows

    @property
    def levels(self) -> int:
        return len(self.shares)

    @property
    def width(self) -> int:
        """The number of dense columns."""
        if not self.dummies:
            return 0
        if self.kind == "number":
            return 1 + self.has_missing
        return 1 if self.levels == 2 else min(self.levels, self.dummies)

    def standardise(self, values: Floats, out: Floats | None = None) -> Floats:
        if self.knots:
            values = _ranks(values, np.array(self.knots))
        with np.errstate(over="ignore"):
            z = np.subtract(values, self.centre, out=out)
            z /= self.scale
        if len(z) and not self.low <= z.min() <= z.max() <= self.high:
            inside = np.clip(z, self.low, self.high)
            beyond = 0 if self.part == "time" else np.clip(z, -1e300, 1e300) - inside
            z[:] = inside + np.sign(beyond) * np.log1p(np.abs(beyond))
        z.round(5, out=z)  # so that other units give the same input
        z += 0.0
        return z

    def restore(self, z: Floats) -> Floats:
        """The numbers that a value's standardised forms stand for."""
        inside = np.clip(z, self.low, self.high)
        return self.centre + self.scale * (inside + np.sign(z) * np.expm1(np.abs(z - inside)))

    def respelled(self, keys: list[str]) -> list[str]:
        return respelled(keys, self.keys, np.array(self.shares)) if self.respells else keys

    def code(self, keys: list[str]) -> Floats:
        position: dict[str, float] = {key: code for code, key in enumerate(self.keys)}
        # One copy of a table has NA where another has an empty cell.
        position.setdefault("", position.get("na", np.nan))
        position.setdefault("na", position[""])
        for key in self.keys:  # version 1 kept the apostrophe before a formula in a CSV file
            position.setdefault(key.removeprefix("'"), position[key])
        truths = {TRUTHS.get(key): position[key] for key in self.keys if key not in ("", "na")}
        if truths.keys() == {"0", "1"}:
            position = {key: truths[truth] for key, truth in TRUTHS.items()} | position
        other = len(self.keys) if self.levels > len(self.keys) else np.nan
        return np.array([position.get(key, other) for key in keys], float)

    def fill(self, values: Floats, dense: Floats, spread: bool) -> None:
        """Write this feature's dense columns, which start as zeros. See `Encoded` for `spread`."""
        if not self.width:
            return
        missing = np.isnan(values)
        if self.kind == "number":
            dense[:, 0] = np.where(missing, 0.0, values)
            dense[:, 1:] = missing[:, None]
        else:
            rows = np.flatnonzero(values < self.width)
            dense[rows, values[rows].astype(np.intp)] = 1.0
            if spread or self.levels == 2:
                dense[missing] = self.shares[: self.width]


def fit_number(name: str, column: str, part: str, values: Floats) -> Feature | None:
    """Centre and scale on all but wild outliers. None for a constant."""
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if len(distinct) < 2:
        return None
    unit = 2.0 ** (np.frexp(np.abs(distinct).max())[1] - 1)  # exact, and no sum overflows
    distinct, present = distinct / unit, np.sort(present) / unit
    # The bulk is measured on distinct values, so that a column of mostly zeros has one.
    trim = min(-(-len(distinct) // 10), (len(distinct) - 1) // 2)
    first, last = distinct[trim], distinct[-1 - trim]
    reach = 20.5 * max(last - first, np.diff(distinct).min())
    bulk = present[(present >= first - reach) & (present <= last + reach)]
    centre = bulk[0] + np.mean(bulk - bulk[0])
    spread = bulk[-1] - bulk[0]
    scale = spread * np.std((bulk - centre) / spread)
    low, high = ((bulk[[0, -1]] - centre) / scale).round(3)
    if part == "time":
        low, high = (np.ceil(20 * low) - 1) / 20, (np.floor(20 * high) + 1) / 20
    else:
        low, high = min(np.floor(low), -20), max(np.ceil(high), 20)
    centre, scale, low, high = map(float, (centre * unit, scale * unit, low, high))
    return Feature(
        name, column, "number", part, centre, scale, low, high, len(present) < len(values)
    )


def fit_rank(name: str, plain: Feature, values: Floats) -> Feature | None:
    """A number's rank, if its `plain` feature can't tell its values apart.

    So it is where they span many orders of magnitude, or lie in clusters far apart.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    real = np.diff(distinct / 2, prepend=-np.inf) > 1e-13 * np.abs(distinct)  # not rounding error
    counts = np.minimum(np.add.reduceat(counts, np.flatnonzero(real)), RARE)
    # Each knot is the mean of a few rows, so that no rare value is stored.
    ends = np.cumsum(counts)
    runs = (ends - 1) * min(_MOST_KNOTS, ends[-1] // RARE) // ends[-1]
    sizes = np.bincount(runs, counts)
    knots = np.bincount(runs, distinct[real] * (counts / sizes[runs]))[sizes >= RARE].astype(float)
    if len(knots := np.unique(knots)) < 2 or np.diff(plain.standardise(knots)).all():
        return None
    found = fit_number(name, plain.column, "rank", _ranks(values, knots))
    return found and replace(found, knots=tuple(knots.tolist()), has_missing=False)


def _ranks(values: Floats, knots: Floats) -> Floats:
    """As `np.interp`, whose slopes would overflow between tiny knots."""
    values = np.clip(values, knots[0], knots[-1])
    below = np.clip(np.searchsorted(knots, values) - 1, 0, len(knots) - 2)
    return below + (values - knots[below]) / np.diff(knots)[below]


def fit_category(name: str, column: str, part: str, keys: list[str], codes: Ints) -> Feature | None:
    """Levels, commonest first. None if there are fewer than two."""
    counts = np.bincount(codes, minlength=len(keys))
    common = np.flatnonzero(counts >= RARE).tolist()
    kept = sorted(common, key=lambda index: (-counts[index], keys[index]))[: MOST_LEVELS - 1]
    sizes = counts[kept].tolist()
    rare = sum(counts[i] for i, key in enumerate(keys) if key or i in kept) - sum(sizes)
    if rare >= (_POOL if len(kept) > 1 else RARE):
        sizes.append(int(rare))
    if len(sizes) < 2:
        return None
    shares = tuple((np.array(sizes) / sum(sizes)).tolist())
    return Feature(name, column, "category", part, keys=tuple(keys[i] for i in kept), shares=shares)


def derive(part: str, values: Floats) -> Floats:
    """One part of a number, or of a date in seconds."""
    match part:
        case "present":
            return (~np.isnan(values)).astype(float)
        case "weekday":
            return (np.floor(values / DAY) + 3) % 7  # Monday is 0
        case "hour":
            return np.floor(values / 3600) % 24
        case "sine":
            return np.sin(2 * np.pi * values / YEAR)
        case "cosine":
            return np.cos(2 * np.pi * values / YEAR)
    return values


def as_categories(values: Floats) -> tuple[list[str], Ints]:
    """Small whole numbers as keys and codes."""
    distinct, codes = np.unique(values, return_inverse=True)
    return ["" if np.isnan(value) else str(int(value)) for value in distinct], codes


def outward(values: Floats) -> tuple[float, float]:
    """Round numbers strictly either side of the values, within a fifth of their span."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    span = high / 2 - low / 2 or abs(high) or 1.0
    digits = 1 - int(np.floor(np.log10(span) + np.log10(2)))
    step = 10.0**-digits
    low, high = (float(np.clip(end, -1e308, 1e308)) for end in (low - step, high + step))
    return round(low, digits), round(high, digits)
