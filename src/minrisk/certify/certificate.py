"""A certificate: a list of bounds that share one confidence."""

from dataclasses import asdict, dataclass, is_dataclass, replace
from typing import Any

from minrisk.certify import log_wording, wording
from minrisk.certify.bound import Bound
from minrisk.certify.influence import Influence
from minrisk.certify.segments import Gap, Segment, gaps_of, segments_of
from minrisk.errors import InputError
from minrisk.training.log import Log
from minrisk.training.scopes import RowScope

# What `to_dict` gives besides the fields.
_FIGURES = (
    *("estimate", "upper", "hoeffding_upper", "rows", "method", "guarantee", "known", "new"),
    *("cap", "own_cap", "uncapped_estimate", "rows_over_cap", "floor", "size_limit"),
    *("worst_case_upper", "saving", "savings", "groups", "scopes", "scope", "heavy_tail"),
    *("share_over_cap", "limits", "segments", "gaps", "overlap", "actions"),
)


@dataclass(frozen=True)
class Saving:
    """How much less than a rival the decisions cost, row by row.

    It is `against` an old "policy", the "baseline" or the "log" in a `column`, a "constant"
    `action`, or the best "rule" on one `column`. `lower` holds at the confidence, on its own.
    `rows_needed` forecasts how many rows in all would prove one that is not yet proven. In a log
    with no known chances, `hidden_cause` is the factor on an action's odds that could undo it.
    """

    column: str | None
    action: Any
    estimate: float
    lower: float
    proven: bool
    rows: int
    rows_needed: int | None
    cap: float | None
    against: str
    hidden_cause: float | None = None
    best: bool = True  # a constant action was the best of them, and not one named

    @property
    def rival(self) -> str:
        return wording.rival(self.against, self.column, self.action, self.best)


@dataclass(frozen=True)
class Scope:
    """The cost and the saving per row, with no cap, where `column` is at most `up_to`.

    Those are a `share` of the rows. `limits` has the range of every column that the costs read.
    """

    column: str
    up_to: float
    share: float
    estimate: float
    upper: float
    saving: Saving | None
    rows: int
    limits: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Promise:
    """A `limit` on future rows, its measure on the `rows` that it counts, and a `bound` on that.

    It `holds` if the bound is `within` the limit and is a guarantee. An amount counts up to `cap`.
    It is `among` all rows, or those of known or of new units, and follows any `weight`.
    """

    limit: str
    estimate: float
    bound: float
    holds: bool
    rows: int
    cap: float | None
    within: bool
    among: str
    weight: str | None


@dataclass(frozen=True)
class Overlap:
    """An `action`'s share in a log and in the decisions, and that of the rows it was `tried` on.

    On nine rows in ten, its estimated chance is from `low` to `high`.
    """

    action: Any
    logged: float
    chosen: float
    tried: float
    low: float
    high: float


@dataclass(frozen=True)
class Groups:
    """The same figures with every group counting once, whatever its rows."""

    by: str
    count: int
    estimate: float
    upper: float


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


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
    class_shares: tuple[tuple[Any, float], ...] = ()  # the mix that the bounds are for
    base_rate: bool = False  # that mix is from a base rate, and not from the rows
    by: str | None = None  # the column of the segments
    influence: Influence | None = None  # of that column, if the decisions read it
    log: Log | None = None  # the rows' actions changed their outcomes
    doubt: str | None = None  # why a log gives no guarantee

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

    def bound(
        self, quantity: str, among: str | None = None, scope: RowScope | None = None
    ) -> Bound | None:
        """The bound on a quantity among these rows; by default, the weakest."""
        own = (b for b in self.bounds if (b.quantity, b.scope) == (quantity, scope))
        own = (b for b in own if among in (None, b.among))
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
        return "gaffke" if self.guarantee else "backtest" if self.time else "estimate"

    @property
    def guarantee(self) -> bool:
        return self.time is None and self.doubt is None

    @property
    def worst_case_upper(self) -> float | None:
        """The bound with unlabelled rows at their worst cost."""
        return None if (worst := self.bound("worst cost")) is None else worst.upper

    @property
    def heavy_tail(self) -> bool:
        """Whether `upper`, which is of the capped mean, says little about the mean itself."""
        return any(b.details.get("heavy_tail") for b in self.bounds if b.quantity == "cost")

    @property
    def share_over_cap(self) -> float | None:
        """An upper bound on the share of rows that cost more than the cap."""
        return None if (over := self.bound("over cap")) is None else over.upper

    @property
    def saving(self) -> Saving | None:
        """Over any old policy, else any baseline, else the best constant action."""
        return self._saving("saving")

    @property
    def savings(self) -> tuple[Saving, ...]:
        """`saving`, then those over the other rivals."""
        quantities = dict.fromkeys(b.quantity for b in self.bounds if b.is_saving)
        return tuple(filter(None, map(self._saving, quantities)))

    def _saving(self, quantity: str, scope: RowScope | None = None) -> Saving | None:
        if (bound := self.bound(quantity, None, scope)) is None or bound.lower is None:
            return None
        own = bound.details
        in_doubt = own.get("heavy_tail") or own.get("partial")
        return Saving(
            column=self.baseline if own["rival"] == "baseline" else own["column"],
            action=own["action"],
            estimate=bound.estimate,
            lower=bound.lower,
            proven=self.guarantee and bound.lower > 0 and not in_doubt,
            rows=bound.rows,
            rows_needed=own["rows_needed"],
            cap=bound.cap,
            against=own["rival"],
            hidden_cause=own.get("hidden_cause"),
            best=self.log is None,
        )

    @property
    def scopes(self) -> tuple[Scope, ...]:
        """The narrower claims that every case has, the narrowest first. They hold together."""
        costs = [bound for bound in self.bounds if bound.quantity == "cost"]
        cases, made = sum(bound.scope is None for bound in costs), []
        for rows in (b.scope for b in costs if b.among == costs[0].among and b.scope):
            own = [bound for bound in costs if bound.scope == rows]
            if len(own) == cases:
                cost, saving = max(own, key=lambda b: b.weakness), self._saving("saving", rows)
                figures = cost.details["share"], cost.estimate, cost.weakness, saving, cost.rows
                made.append(Scope(rows.column, rows.up_to, *figures, rows.limits))
        return tuple(made)

    @property
    def scope(self) -> Scope | None:
        """The widest scope whose saving is proven, unless it is proven for all rows with no cap."""
        if (every := self.saving) and every.proven and every.cap is None:
            return None
        return next((s for s in reversed(self.scopes) if s.saving and s.saving.proven), None)

    @property
    def actions(self) -> dict[Any, float]:
        """Each action's share of the decisions. It is empty if they are numbers."""
        return dict(self.cost.details.get("actions", ((o.action, o.chosen) for o in self.overlap)))

    @property
    def gains(self) -> bool:
        """Whether the mean cost is below 0, and so is put into words as a gain."""
        return bool(self.estimate < 0)

    @property
    def overlap(self) -> tuple[Overlap, ...]:
        """For a log, how widely each action was tried."""
        return tuple(Overlap(**each) for each in self.cost.details.get("overlap", ()))

    @property
    def limits(self) -> tuple[Promise, ...]:
        """The limits on future rows. Those that hold do so together with `upper`."""
        made = []
        for text in dict.fromkeys(b.quantity for b in self.bounds if "limit" in b.details):
            own = self.bound(text) or self.cost
            sign = 1 if own.upper is not None else -1
            within = (own.rows > 0 or own.details["sure"]) and own.weakness <= sign * own.details[
                "limit"
            ]
            figures = own.estimate, sign * own.weakness + 0.0, self.guarantee and within, own.rows
            cases = [b.among for b in self.bounds if b.quantity == text]
            among = "all" if cases[1:] else own.among
            made.append(Promise(text, *figures, own.cap, within, among, own.details["weight"]))
        return tuple(made)

    @property
    def segments(self) -> tuple[Segment, ...]:
        """One for each value of `by`, the largest first. All their bounds hold together."""
        return segments_of(self.bounds)

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """Between the segments: in cost, then in each action's share."""
        return gaps_of(self.segments)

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
        bounds = tuple(
            b.covering(other.bound(b.quantity, b.among, b.scope) or b) for b in self.bounds
        )
        doubt = (
            "This table has every row of the original, which with so few distinct rows may be "
            "chance. The bounds hold either way."
        )
        return replace(
            self, bounds=bounds, assumptions=tuple(dict.fromkeys([*self.assumptions, doubt]))
        )

    def to_dict(self) -> dict[str, Any]:
        """Every field and figure, as plain data."""
        return {name: _plain(getattr(self, name)) for name in _FIGURES} | asdict(self)

    @property
    def headline(self) -> str:
        return wording.headline(self)

    def saving_sentences(self) -> list[str]:
        return wording.savings(self)

    def limit_sentences(self) -> list[str]:
        return [wording.promise(self, each) for each in self.limits]

    def segment_sentences(self) -> list[str]:
        if self.by is None:
            return []
        confidence = self.confidence if self.guarantee else None
        said = wording.segments(self.by, self.segments, confidence, self.cap, self.floor)
        return [*said, *wording.influence(self.by, self.influence)]

    def sentences(self) -> list[str]:
        said = [self.headline, *self.limit_sentences(), *wording.basis(self)]
        said += [*self.saving_sentences(), *self.segment_sentences()]
        return [*said, *wording.mix(self), *log_wording.assumption(self), *self.assumptions]

    def __str__(self) -> str:
        return "\n".join(self.sentences())
