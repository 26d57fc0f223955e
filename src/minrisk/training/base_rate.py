"""The true shares of classes that were sampled at different rates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array, matching_positions, positions
from minrisk.losses import Loss
from minrisk.training.target import Target

BaseRateLike = Mapping[Any, float] | Literal["as-is"] | str
_SUSPECT_ROWS = 500  # from here on, two classes are seldom of one size by chance


@dataclass(frozen=True)
class BaseRate:
    """The true `shares` of some `classes`. The others share the rest, as they do in the table.

    With no classes, it is the user's word that the table has the true mix. One that was
    `estimated` from made-up rows is for that table alone.
    """

    classes: tuple[Any, ...] = ()
    shares: tuple[float, ...] = ()
    estimated: bool = False

    @classmethod
    def of(cls, given: BaseRateLike) -> Self:
        """From `{"bad": 0.03}`, `"bad=0.03"`, `"bad=3%,late=10%"` or `"as-is"`."""
        if given == "as-is":
            return cls()
        said = listing([given])
        try:
            if isinstance(given, str):
                pairs = [each.rsplit("=", 1) for each in given.split(",")]
                given = {k: float(v.rstrip("% ")) / 100 ** v.count("%") for k, v in pairs}
            shares = list(given.values())
            valid = all(isinstance(share, Real) and 0 < float(share) < 1 for share in shares)
        except (ValueError, AttributeError):
            valid = False
        if not (valid and shares and sum(shares) < 1 + 1e-9):
            raise InputError(
                "the base rate must be as-is, or classes with shares between 0 and 1 that add up "
                f"to 1 at most, such as bad=0.03; not {said}"
            )
        return cls(tuple(given), tuple(map(float, shares)))

    def __bool__(self) -> bool:
        return bool(self.classes)

    def settled(self, target: Target) -> Self:
        """With the classes spelt as the target's, or the reason why it doesn't suit that."""
        if not self:
            return self
        if not target.has_classes:
            raise InputError(
                f"a base rate is for classes, and {listing([target.name])} is a number"
            )
        places = matching_positions(label_array(self.classes), target.classes)
        if places.min() < 0:
            raise no_such("class", self.classes[places.argmin()], target.classes)
        if len(set(places)) < len(places):
            raise InputError("the base rate gives a class two shares")
        if (len(places) == len(target.classes)) != (len(self.strata) == len(places)):
            raise InputError(
                f"the base rate's shares add up to {sum(self.shares):g}; they must add up to 1 if "
                f"all of the classes {listing(target.classes)} have one, and otherwise to less"
            )
        return replace(self, classes=tuple(target.classes[place] for place in places))

    @property
    def strata(self) -> Floats:
        """The share of each class that is named, then that of any others together."""
        rest = 1 - sum(self.shares)
        return np.array([*self.shares, *[rest] * (rest > 1e-9)])

    def stratum(self, outcomes: Array) -> Ints:
        """Each outcome's place in `strata`."""
        places = positions(outcomes, self.classes)
        return np.where(places < 0, len(self.strata) - 1, places)

    def odds(self, target: Target, outcomes: Array, weights: Floats) -> tuple[float, ...]:
        """For each of the target's classes, its true share over its share among these rows."""
        seen = np.bincount(self.stratum(outcomes), weights, len(self.strata)) / weights.sum()
        if not seen.all():
            raise InputError("the base rate gives a share to a class that the fitting rows lack")
        return tuple((self.strata / seen)[self.stratum(label_array(target.classes))].tolist())


def check_not_balanced(counts: Ints, target: Target, loss: Loss) -> None:
    """Refuse two classes of one size, by their `counts`, where their mistakes cost unequally."""
    if len(counts) != 2 or counts[0] != counts[1] or counts.sum() < _SUSPECT_ROWS:
        return
    costs = loss.tabulate(target.classes, dict.fromkeys(loss.columns, np.pi))
    if sorted(costs.tolist()) != sorted(costs[:, ::-1].tolist()):
        example = f"{target.classes[int(costs.max(axis=0).argmax())]}=0.03"
        raise InputError(
            f"the classes {listing(target.classes)} have exactly {counts[0]:,} rows each, so the "
            "table was most likely balanced, and its decisions and certificate would be wrong for "
            "real rows. If rows were added, use the table as it was before. If rows were dropped, "
            f"give a class's true share, as in --base-rate {listing([example])}. If the classes "
            "really are equally common, pass --base-rate as-is"
        )
