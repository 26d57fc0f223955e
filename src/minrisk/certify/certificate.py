"""A certificate: a list of bounds that share one confidence."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from minrisk.certify import wording
from minrisk.certify.bound import Bound
from minrisk.errors import InputError

# What `to_dict` gives besides the fields.
_FIGURES = (
    *("estimate", "upper", "hoeffding_upper", "rows", "method", "guarantee", "known", "new"),
    *("cap", "own_cap", "uncapped_estimate", "rows_over_cap", "floor", "size_limit"),
    *("worst_case_upper", "saving", "groups"),
)


@dataclass(frozen=True)
class Saving:
    """How much less than a rival the decisions cost, row by row.

    The rival is the baseline `column`, or else always taking `action`. `lower` holds at the
    certificate's confidence, on its own. `rows_needed` forecasts how many rows in all would prove
    a saving that is not yet proven; it is None if there is no saving to prove.
    """

    column: str | None
    action: Any
    estimate: float
    lower: float
    proven: bool
    rows: int
    rows_needed: int | None
    cap: float | None

    @property
    def rival(self) -> str:
        return wording.rival(self.column, self.action)


@dataclass(frozen=True)
class Groups:
    """The same figures with every group counting once, whatever its rows."""

    by: str
    count: int
    estimate: float
    upper: float


def _of_cost(name: str) -> Any:
    """A property that reads the highest bound on the cost."""
    return property(lambda self: (vars(self.cost) | self.cost.details)[name])


@dataclass(frozen=True)
class Certificate:
    """With probability `confidence`, the expected cost of a new row is at most `upper`.

    The `bounds` on one quantity hold together. Where `unit` names a column of groups, there is one
    for `known` and one for `new` groups, and the certificate's own figures are those of the weaker.
    When `method` is "backtest" the rows change over `time`, and the figures are no guarantee.
    """

    bounds: tuple[Bound, ...]
    confidence: float
    loss: str
    unit: str | None
    time: str | None
    baseline: str | None
    unlabelled_rows: int  # in the whole table
    saving_withheld: str | None
    all_new: bool  # the rows are new on the user's word
    assumptions: tuple[str, ...]

    estimate = _of_cost("estimate")
    upper = _of_cost("upper")
    rows = _of_cost("rows")
    cap = _of_cost("cap")
    hoeffding_upper = _of_cost("hoeffding_upper")
    own_cap = _of_cost("own_cap")  # the user gave the cap
    uncapped_estimate = _of_cost("uncapped_estimate")
    rows_over_cap = _of_cost("rows_over_cap")
    floor = _of_cost("floor")  # gains are counted down to here, if they have no limit of their own
    size_limit = _of_cost("size_limit")  # in words: the most that a group or a row counts for

    def bound(self, quantity: str, among: str | None = None) -> Bound | None:
        """The bound on a quantity among these rows; by default, the weakest."""
        own = (b for b in self.bounds if b.quantity == quantity and among in (None, b.among))
        return max(own, key=lambda bound: bound.weakness, default=None)

    @property
    def cost(self) -> Bound:
        return self.bound("cost") or self.bounds[0]

    @property
    def known(self) -> Bound | None:
        return self.bound("cost", "known")

    @property
    def new(self) -> Bound | None:
        return self.bound("cost", "new")

    @property
    def method(self) -> str:
        return "gaffke" if self.guarantee else "backtest"

    @property
    def guarantee(self) -> bool:
        return self.time is None

    @property
    def worst_case_upper(self) -> float | None:
        """The bound with unlabelled rows at their worst cost."""
        return None if (worst := self.bound("worst cost")) is None else worst.upper

    @property
    def saving(self) -> Saving | None:
        if (bound := self.bound("saving")) is None or bound.lower is None:
            return None
        action, needed = bound.details["action"], bound.details["rows_needed"]
        lower, proven = bound.lower, self.guarantee and bound.lower > 0
        return Saving(
            self.baseline, action, bound.estimate, lower, proven, bound.rows, needed, bound.cap
        )

    @property
    def groups(self) -> Groups | None:
        bound = self.bound("group cost", "new") or self.bound("group cost")
        if bound is None or bound.upper is None:
            return None
        return Groups(bound.details["by"], bound.details["count"], bound.estimate, bound.upper)

    def proves(self, limit: float) -> bool:
        """Whether the cost per row is certified to be at most `limit`."""
        if self.cap is not None and not self.own_cap:
            raise InputError(
                "this loss has no upper limit, so a limit on its mean can only be certified under "
                "a cap on one row's cost; give your own with --cap"
            )
        return self.guarantee and bool(self.upper <= limit)

    def covering(self, other: "Certificate") -> "Certificate":
        """These figures, with bounds that hold even if `other`'s rows are the honest ones."""
        bounds = tuple(b.covering(other.bound(b.quantity, b.among) or b) for b in self.bounds)
        doubt = (
            "This table has every row of the original, which with so few distinct rows may be "
            "chance. The bounds hold either way."
        )
        return replace(
            self, bounds=bounds, assumptions=tuple(dict.fromkeys([*self.assumptions, doubt]))
        )

    def to_dict(self) -> dict[str, Any]:
        """Every field and figure, as plain data."""
        figures = {name: getattr(self, name) for name in _FIGURES}
        parts = {k: asdict(v) for k, v in figures.items() if isinstance(v, Bound | Saving | Groups)}
        return figures | parts | asdict(self)

    @property
    def headline(self) -> str:
        return wording.headline(self)

    @property
    def saving_sentence(self) -> str:
        return wording.saving(self)

    def sentences(self) -> list[str]:
        return [self.headline, *wording.basis(self), self.saving_sentence, *self.assumptions]

    def __str__(self) -> str:
        return "\n".join(self.sentences())
