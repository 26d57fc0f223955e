"""One entry of a certificate."""

from dataclasses import dataclass, replace
from typing import Any, Self

from minrisk.training.scopes import RowScope


@dataclass(frozen=True)
class Bound:
    """The mean of a `quantity` over some rows: its `estimate`, and a `lower` or `upper` bound.

    `among` is "all", or "known" or "new" for the rows of groups that the model has or hasn't
    learned from. Costs are counted up to `cap`. `details` are further figures of this quantity.
    With a `scope`, it is about the rows in that alone.
    """

    quantity: str
    among: str
    estimate: float
    lower: float | None
    upper: float | None
    rows: int
    cap: float | None
    details: dict[str, Any]
    scope: RowScope | None = None

    @property
    def weakness(self) -> float:
        """A number that is greater the less the bound claims."""
        return -(self.lower or 0.0) if self.upper is None else self.upper

    @property
    def is_saving(self) -> bool:
        return "rival" in self.details

    def covering(self, other: Self) -> Self:
        """These figures, with a bound that holds if either one does."""
        weaker = max(self, other, key=lambda bound: bound.weakness)
        own = ("hoeffding_upper", "rows_needed")
        details = {k: (weaker if k in own else self).details[k] for k in self.details}
        ends = [bound.lower for bound in (self, other) if bound.lower is not None]
        lower = min(ends) if ends[1:] else self.lower
        return replace(self, lower=lower, upper=weaker.upper, details=details)
