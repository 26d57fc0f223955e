"""Finding what was assigned to the arms, where that is more than one trial."""

import numpy as np
from scipy import stats

from minrisk.errors import listing
from minrisk.sequential.experiments.outcomes import Outcomes, Recorded
from minrisk.sequential.experiments.posteriors import dispersion
from minrisk.statistics.association import differ, ranks, standardised
from minrisk.tables import Table
from minrisk.tables.cells import is_opaque
from minrisk.tables.names import CATEGORY, ID, PERSON, TIME, name_words
from minrisk.tables.values import group_codes

_SIGNIFICANCE = 0.005
_MANY = 20


def find_group(recorded: Recorded, rows: Outcomes, others: list[str]) -> str | None:
    """Return the coarsest column whose repeated values each keep to one arm, as users do.

    Values that are spread over the arms, such as products, add the same noise to each.
    """
    gaps = (rows.means - rows.moments().mean[rows.arms]) / (np.ptp(rows.means) or 1)
    within, arms = standardised(gaps[:, None]), ranks(rows.arms[:, None].astype(float))
    table, found = recorded.table, {}
    for name in others:
        if is_opaque(table.series(name)) or table.series(name).is_unique().all():
            continue
        _, codes, sizes = np.unique(
            group_codes(table, name), return_inverse=True, return_counts=True
        )
        if not rows.arms.max() + 1 < len(sizes) < len(codes):
            continue
        words, many = name_words(name), len(sizes) >= _MANY
        named = bool(ID.fullmatch(words) or PERSON.fullmatch(words))
        named &= not CATEGORY.fullmatch(words)
        crossings = np.bincount(codes, rows.arms != rows.arms[np.unique(codes, True)[1]][codes])
        nested = sizes[(sizes > 1) & (crossings == 0)].sum() >= 0.9 * sizes[sizes > 1].sum()
        if named:
            assigned = nested or differ(arms, codes) < _SIGNIFICANCE
        else:
            assigned = nested and many and differ(arms, codes) < _SIGNIFICANCE
        if assigned and ((named and many) or differ(within, codes) < _SIGNIFICANCE):
            found[name] = len(sizes), not named
    if group := min(found, key=found.__getitem__, default=None):
        recorded.notes.append(
            f"{listing([group])} repeats, so it is taken as --group; see --independent"
        )
    return group


def is_overdispersed(table: Table, rows: Outcomes, kind: str, others: list[str]) -> bool:
    """Return whether an arm's rows of totals differ more than independent trials would.

    Days differ too, but all the arms share them.
    """
    arms = rows.moments()
    gaps = rows.counts * (rows.means - arms.mean[rows.arms]) ** 2
    sizes, scatter = np.bincount(rows.arms).astype(float), rows.totals(gaps)
    if kind == "amount":
        noise = rows.totals(rows.counts * rows.variances)
        noise = noise / np.maximum(arms.count - sizes, 1)
        chi2, freedom = dispersion("count", sizes, noise, scatter)
    else:
        chi2, freedom = dispersion(kind, sizes, arms.mean, scatter)
    if not freedom or stats.chi2.sf(chi2, freedom) > _SIGNIFICANCE:
        return False
    periods = (group_codes(table, name) for name in others if TIME.search(name_words(name)))
    return not any(
        len(rows.by_unit(codes).arms) == len(table) and len(np.unique(codes)) <= 0.6 * len(table)
        for codes in periods
    )


def by_row(recorded: Recorded, rows: Outcomes) -> Outcomes:
    """Return each row of totals as one outcome."""
    recorded.assumptions.append(
        "An arm's rows differ more than independent trials would, so each row counts once, "
        "by its mean. --independent counts every trial."
    )
    return rows.by_unit(np.arange(len(rows.arms)))


def by_group(recorded: Recorded, rows: Outcomes, name: str) -> Outcomes:
    """Return one outcome for each value of the column `name` in each arm."""
    units = rows.by_unit(codes := group_codes(recorded.table, name))
    if crossed := len(units.arms) - len(np.unique(codes)):
        recorded.notes.append(
            f"the same {listing([name])} is in more than one arm, {crossed:,} times; "
            "it counts once in each, as if the arms were independent"
        )
    recorded.assumptions.append(
        f"Each {listing([name])} counts once, by the mean of its rows. "
        "The guarantee is strict if that mean is final when you look."
    )
    return units
