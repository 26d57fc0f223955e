"""What to do about a table whose classes were rebalanced before it came here."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from minrisk.arrays import Ints
from minrisk.errors import listing
from minrisk.losses import Loss
from minrisk.splits.made_up import find_made_up
from minrisk.splits.survey import Survey
from minrisk.tables import Column, Table
from minrisk.training.base_rate import BaseRate, check_not_balanced
from minrisk.training.target import Target
from minrisk.words import counted, figure


@dataclass(frozen=True, eq=False)
class RealRows:
    """A survey with no made-up rows, the base rate that its rows need, and a note on any change."""

    survey: Survey
    base_rate: BaseRate | None
    notes: tuple[str, ...] = ()

    @property
    def caveats(self) -> tuple[str, ...]:
        return tuple(f"The certificate has {note}." for note in self.notes)


def real_rows(
    survey: Survey, target: Target, inputs: tuple[Column, ...], base_rate: BaseRate | None
) -> RealRows:
    """Leave out the made-up rows, unless the base rate is the user's word that there are none."""
    if not target.has_classes or base_rate == BaseRate():
        return RealRows(survey, base_rate)
    if (found := find_made_up(survey, inputs, partial(_codes, target))) is None:
        return RealRows(survey, base_rate)
    classes = [target.classes[k] for k in sorted({*found.copied, *found.interpolated})]
    how = "lie on a line between two others" if found.interpolated else "are copies"
    note = (
        f"left out {counted(found.rows.sum(), 'row')} of {listing(classes)} that {how}, as after "
        "oversampling (--base-rate as-is keeps them)"
    )
    survey = survey.without(found.rows)
    if base_rate is None and found.real.sum() > survey.facts.labelled.sum() + 0.5:
        shares = found.real[list(found.copied)] / found.real.sum()
        named = tuple(target.classes[k] for k in found.copied)
        base_rate = BaseRate(named, tuple(shares.tolist()), estimated=True)
        note += f"; some real rows seem lost, so the base rate is put at {figure(shares[0], 3)}"
    return RealRows(survey, base_rate, (note,))


def check_sampling(survey: Survey, target: Target, loss: Loss) -> None:
    """Refuse a table whose two classes were most likely sampled to one size."""
    labelled = survey.facts.labelled
    if len(target.classes) != 2 or survey.facts.design.weight:
        return
    counts = _counts(target, sample := survey.rows(labelled))
    if len(sample) < labelled.sum():
        if abs(counts[0] - counts[1]) > 6 * np.sqrt(len(sample)):
            return
        counts = survey.stream.gather(partial(_counts, target), "counting the classes")
    check_not_balanced(np.array(list(counts.values())), target, loss)


def _codes(target: Target, table: Table) -> Ints:
    outcomes, labelled = target.outcomes(table)
    return target.codes(outcomes[labelled])


def _counts(target: Target, table: Table) -> Counter[int]:
    return Counter(_codes(target, table).tolist())
