"""Which rows of a table are held back. It is settled for all rows at once, at every size."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Mask
from minrisk.splits.design import RowFacts
from minrisk.splits.units import draws

QUARTER = 0.25
# A certificate is of no use if, with no cost at all on its rows, its bound is still this share
# of the greatest cost. Groups are dearer to come by, so they are allowed more.
_USELESS = {"row": 0.2, "group": 0.3}
_LEARNING_RATE = 0.1  # a model's cost falls about as its rows to this power
_LEAST_VARIATION = 2.0  # a good model's costs vary more, beside their mean, than a constant's


def auto_share(units: int, variation: float) -> float:
    """The share to hold back that gives the least bound, up to a quarter.

    `variation` is the costs' standard deviation over their mean. As parts of the cost, a share s
    adds a margin of 1.645 variation / sqrt(s units), and the rows not learned from add 0.1 s.
    """
    best = (1.645 * max(variation, _LEAST_VARIATION) / (2 * _LEARNING_RATE)) ** 2 / max(units, 1)
    return min(best ** (1 / 3), QUARTER)


def needed(noun: str, confidence: float) -> int:
    """The fewest rows, or groups, on which a bound is of use."""
    return int(np.ceil(np.log(1 - confidence) / np.log(1 - _USELESS[noun])))


def too_few(facts: RowFacts, rows: Mask, confidence: float) -> str | None:
    """Why these rows are too few to certify on, if they are."""
    design, rows = facts.design, rows & facts.labelled
    noun = "group" if design.grouped and not design.time else "row"
    count = facts.count(rows) if noun == "group" else int(rows.sum())
    if count >= (least := needed(noun, confidence)):
        return None
    by = f" ({design.group_names})" if noun == "group" else ""
    return (
        f"too few {noun}s{by}: {count} would be held back, and a useful bound needs at least "
        f"{least}"
    )


@dataclass(frozen=True, eq=False)
class Split:
    """`held` are the rows that test the model. `new` are those of the groups that test it as new.

    A design whose groups were found has both, and any other only `held`. Where the groups are an
    input, the model learns from the `new` rows as well, and they test its pooled part, which
    decides for groups that it has not seen. So no group is lost to the decisions.
    """

    facts: RowFacts
    held: Mask
    new: Mask

    @classmethod
    def of(
        cls, facts: RowFacts, share: float, group_share: float, seed: int, confidence: float
    ) -> Self:
        design, none = facts.design, np.zeros(len(facts), bool)
        if design.role == "declared" or (design.role == "hidden" and design.time):
            return cls(facts, _hold_back(facts, share, seed), none)
        groups, least = facts.count(facts.labelled), needed("group", confidence)
        if group_share and groups >= 2 * least:
            group_share = max(group_share, least / groups)
        new = _hold_back(replace(facts, times=None), group_share, seed, use=2)
        within = facts.within_groups
        if design.role == "input":
            return cls(facts, _hold_back(within, share, seed), new)
        # One model serves both cases here, so these rows come out of what is left to learn from.
        first = np.zeros(len(facts), bool)
        first[np.unique(facts.units(~none).groups, return_index=True)[1]] = True
        held = _hold_back(within, share / 3, seed)
        return cls(facts, held & ~new & ~within.with_their_groups(first), new)

    @classmethod
    def none(cls, facts: RowFacts) -> Self:
        return cls(facts, *np.zeros((2, len(facts)), bool))

    @property
    def fitting(self) -> Mask:
        """The rows that the model may learn from."""
        rows = self.facts.present & ~self.held
        return rows if self.facts.design.role == "input" else rows & ~self.new

    @property
    def pooled_fitting(self) -> Mask:
        """The rows that its pooled part may learn from."""
        return (self.fitting if self.facts.design.time else self.facts.present) & ~self.new

    def why_too_few(self, confidence: float) -> str | None:
        """Why the held-back rows can give no certificate, if they can't."""
        design = self.facts.design
        rows = self.held if design.role == "declared" or design.time else self.new
        return too_few(self.facts, rows, confidence)


def _hold_back(facts: RowFacts, share: float, seed: int, use: int = 1) -> Mask:
    """Rows that `suggest` picked are fitted, with the rest of their groups.

    The draw is the one made before they were picked, whether they have since been added to the
    table or labelled in place, so the model that picked them never saw a held-back row.
    """
    picked, held = facts.marked & facts.present, np.zeros(len(facts), bool)
    added = not facts.unlabelled or np.all(picked[picked.argmax() :])
    if (before := facts.present & ~picked if added else facts.present).any():
        plain = facts.groups is None and facts.times is None  # which needs no array of units
        held[before] = (
            draws(count := int(before.sum()), seed, use) < round(share * count)
            if plain
            else facts.units(before).hold_back(share, seed, use)
        )
    return held & ~(picked if facts.times is not None else facts.with_their_groups(picked))
