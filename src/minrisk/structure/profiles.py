"""Each cluster described: by the columns that made it, and by the categories that did not."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from minrisk.arrays import Floats, Ints, Mask
from minrisk.statistics import Moments
from minrisk.structure.components import Components
from minrisk.structure.measured import Measured
from minrisk.tables.schema import RARE
from minrisk.words import figure

_MOST_TRAITS = 3
_LEAST_GAP, _LEAST_Z = 0.15, 3.5


@dataclass(frozen=True)
class Trait:
    """A category that is far more common in a cluster than in the whole table."""

    column: str
    value: str
    share: float
    overall: float


@dataclass(frozen=True)
class Profile:
    """A summary of a cluster's rows. With under three cells, a mean is rough and `sd` is None."""

    cluster: int
    rows: int
    mean: dict[str, float]
    sd: dict[str, float | None]
    traits: tuple[Trait, ...]


class Assignments(NamedTuple):
    """Totals of rows in their likeliest clusters. `clear` counts memberships of 0.9 or more."""

    sizes: Ints
    moments: list[Moments]
    log_likelihood: float
    clear: int

    @classmethod
    def of(cls, components: Components, X: Floats) -> "Assignments":
        logs, k = components.log_joint(X), len(components.means)
        labels, densities = logs.argmax(axis=1), special.logsumexp(logs, axis=1)
        moments = [Moments.of(X[labels == j], diagonal=True) for j in range(k)]
        clear = int(np.sum(np.exp(logs.max(axis=1) - densities) >= 0.9))
        return cls(np.bincount(labels, minlength=k), moments, float(densities.sum()), clear)

    def take(self, order: Ints) -> "Assignments":
        return self._replace(sizes=self.sizes[order], moments=[self.moments[j] for j in order])


def profiles(rows: Measured, components: Components, totals: Assignments) -> tuple[Profile, ...]:
    """Describe each cluster. The traits are those of the rows in memory."""
    measurements, labels = rows.measurements, components.log_joint(rows.X).argmax(axis=1)
    categories = {name: rows.table.labels(name) for name in measurements.categories}
    found = []
    for j, centre in enumerate(components.means):
        inside, moments = labels == j, totals.moments[j]
        enough = moments.count >= RARE
        mean = np.where(enough, moments.mean, centre)
        sd = np.where(enough, np.sqrt(moments.variance), np.array(None))
        traits = []
        for name, column in categories.items():
            known = column.codes >= 0
            if telling := _distinctive_level(column.codes[known], inside[known]):
                traits.append(Trait(name, str(column.values[telling[0]]), *telling[1:]))
        traits.sort(key=lambda trait: trait.overall - trait.share)
        means, sds = (dict(zip(measurements.names, x.tolist(), strict=True)) for x in (mean, sd))
        found.append(Profile(j + 1, int(totals.sizes[j]), means, sds, tuple(traits[:_MOST_TRAITS])))
    return tuple(found)


def _distinctive_level(codes: Ints, inside: Mask) -> tuple[int, float, float] | None:
    """The level that gains most share, if the gain is both large and beyond chance."""
    if (n := inside.sum()) < RARE:
        return None
    overall = np.bincount(codes) / len(codes)
    counts = np.bincount(codes[inside], minlength=len(overall))
    gap = counts / n - overall
    error = np.sqrt(overall * (1 - overall) / n * (1 - n / len(codes)))  # without replacement
    clear = (counts >= RARE) & (gap >= _LEAST_GAP) & (gap > _LEAST_Z * error)
    best = int(np.argmax(gap * clear))
    return (best, float(counts[best] / n), float(overall[best])) if clear.any() else None


def contrasts(clusters: tuple[Profile, ...]) -> Floats:
    """Each cluster's means, in the whole table's standard deviations from its mean."""
    shares = np.array([each.rows for each in clusters]) / sum(each.rows for each in clusters)
    means = np.array([list(each.mean.values()) for each in clusters])
    within = np.array([[sd or 0.0 for sd in each.sd.values()] for each in clusters])
    gaps = means - means[0] - shares @ (means - means[0])
    spread = np.sqrt(shares @ (gaps**2 + within**2))
    return gaps / np.where(spread > 0, spread, 1)


def mean_and_sd(profile: Profile, column: str) -> tuple[str, str]:
    """A mean and its standard deviation as text, both to the second digit of the latter."""
    mean, sd = profile.mean[column], profile.sd[column]
    if not sd:
        return ("~" + figure(mean, 3), "") if sd is None else (figure(mean, 12), "0")
    last = int(np.floor(np.log10(sd))) - 1
    rounded = round(mean, max(-last, 0))
    digits = int(np.floor(np.log10(abs(rounded)))) - last + 1 if rounded else 1
    return figure(rounded, min(max(digits, 1), 15)), figure(sd, 2)


def distinctive_columns(clusters: tuple[Profile, ...], count: int) -> Ints:
    """The columns in which some cluster stands furthest out, in table order."""
    return np.sort(np.argsort(-np.abs(contrasts(clusters)).max(axis=0), kind="stable")[:count])
