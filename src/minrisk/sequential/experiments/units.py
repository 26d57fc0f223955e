"""Finding what was assigned to the arms, where that is more than one trial."""

import re

import numpy as np
from scipy import stats

from minrisk.arrays import Ints
from minrisk.errors import listing
from minrisk.policy.association import differ, ranks, standardised
from minrisk.policy.dependence import _CATEGORY, _ENTITY, _entities, _readable
from minrisk.policy.layout import group_codes
from minrisk.sequential.experiments.outcomes import Outcomes
from minrisk.sequential.experiments.posteriors import dispersion
from minrisk.tables import Table
from minrisk.tables.schema import name_words

_PERIOD = re.compile(r"\b(date|day|week|month|hour|period)\b")
_CHANCE = 0.005


def find_group(table: Table, rows: Outcomes, others: list[str]) -> str | None:
    """The coarsest column of repeated IDs that go with the arm, as users do.

    IDs that are spread over the arms, such as products, add the same noise to each.
    """
    within = standardised((rows.means - rows.moments().mean[rows.arms])[:, None] / _span(rows))
    arms, ranked = ranks(rows.arms[:, None].astype(float)), ranks(rows.means[:, None])
    found = {}
    for column in _readable(table, others, ()):
        words = name_words(column.name)
        named = _ENTITY.fullmatch(words) and not _CATEGORY.fullmatch(words)
        if not named and (column.kind == "date" or _entities(table, column, ranked) is None):
            continue
        codes = group_codes(table, column.name)
        units, pairs = len(np.unique(codes)), len(rows.by_unit(codes).arms)
        if not rows.arms.max() + 1 < units < len(codes):
            continue
        assigned = pairs == units or differ(arms, codes) < _CHANCE
        if assigned and ((named and units >= 20) or differ(within, codes) < _CHANCE):
            found[column.name] = units
    return min(found, key=found.__getitem__, default=None)


def are_lumps(table: Table, rows: Outcomes, kind: str, others: list[str]) -> bool:
    """Whether an arm's rows of totals differ more than independent trials would.

    Days differ too, but all the arms share them.
    """
    arms = rows.moments()
    gaps = rows.counts * (rows.means - arms.mean[rows.arms]) ** 2
    sizes, scatter = np.bincount(rows.arms).astype(float), np.bincount(rows.arms, gaps)
    if kind == "amount":
        noise = np.bincount(rows.arms, rows.counts * rows.variances)
        noise = noise / np.maximum(arms.count - sizes, 1)
        chi2, freedom = dispersion("count", sizes, noise, scatter)
    else:
        chi2, freedom = dispersion(kind, sizes, arms.mean, scatter)
    if not freedom or stats.chi2.sf(chi2, freedom) > _CHANCE:
        return False
    return not any(
        len(rows.by_unit(group_codes(table, column.name)).arms) == len(table)
        and len(np.unique(group_codes(table, column.name))) <= 0.6 * len(table)
        for column in _readable(table, others, ())
        if column.kind == "date" or _PERIOD.search(name_words(column.name))
    )


def grouped(rows: Outcomes, codes: Ints, name: str, notes: list[str]) -> Outcomes:
    units = rows.by_unit(codes)
    if crossed := len(units.arms) - len(np.unique(codes)):
        notes.append(
            f"the same {listing([name])} is in more than one arm, {crossed:,} times; "
            "it counts once in each, as if the arms were independent"
        )
    return units


def _span(rows: Outcomes) -> float:
    return float(np.ptp(rows.means)) or 1.0
