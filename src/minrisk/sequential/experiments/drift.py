"""Finding a calendar along which both the split and the outcomes moved.

An arm that got more of its traffic on good days then looks better than it is.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError
from minrisk.sequential.experiments.outcomes import Outcomes
from minrisk.statistics.association import stretches
from minrisk.tables import Table
from minrisk.tables.cells import is_opaque
from minrisk.tables.names import TIME, name_words
from minrisk.tables.values import group_codes

_PERIOD = re.compile(r"(test |experiment )?(date|day|week|month|period|timestamp)( (no|number))?")
_AFTERWARDS = re.compile(r"\b(last|updated|end|ended|closed)\b")  # the arm may move these
_STRETCHES, _SIGNIFICANCE = 12, 0.01


def find_drift(
    table: Table, rows: Outcomes, others: list[str], group: str | None, poisson: bool
) -> str | None:
    for name in others:
        if (periods := _periods(table, name)) is None:
            continue
        width = periods.max() + 1
        cells = replace(rows, arms=rows.arms * width + periods)
        if group is not None:
            cells = cells.by_unit(group_codes(table, group))
        if width > 1 and _both_moved(cells, width, poisson):
            return name
    return None


def _periods(table: Table, name: str) -> Ints | None:
    words = name_words(name)
    if not TIME.search(words) or _AFTERWARDS.search(words) or is_opaque(table.series(name)):
        return None
    values = _read(table, name, table.source.dates, None, True, False)
    if np.isnan(values).any() and _PERIOD.fullmatch(words):
        values = _read(table, name, table.source.numbers, None)
        if np.isnan(values).any() and (codes := group_codes(table, name)).max() < 100:
            return codes
    # A date that some rows lack, such as that of a purchase, is an outcome and no calendar.
    return None if np.isnan(values).mean() > 0.01 else 1 + stretches(values, _STRETCHES)


def _read(table: Table, name: str, reader: Callable[..., Any], *ways: bool | None) -> Floats:
    """Return the first reading that works, or NaN. Any will do to sort rows into periods."""
    for way in ways:
        with suppress(InputError):
            return table.select(reader(name, way)[0]).values
    return np.full(len(table), np.nan)


def _both_moved(cells: Outcomes, width: int, poisson: bool) -> bool:
    keys, places = np.unique(cells.arms, return_inverse=True)
    arm, period = np.divmod(keys, width)
    each, arms = (replace(cells, arms=codes).moments() for codes in (places, arm[places]))
    split = np.zeros((len(arms.count), width))
    split[arm, period] = each.count
    if stats.chi2_contingency(split[:, split.any(axis=0)]).pvalue >= _SIGNIFICANCE:
        return False
    noise = (arms.mean if poisson else arms.variance)[arm]
    chi2 = np.sum(each.count * (each.mean - arms.mean[arm]) ** 2 / np.where(noise, noise, np.inf))
    return bool(stats.chi2.sf(chi2, len(keys) - len(arms.count)) < _SIGNIFICANCE)
