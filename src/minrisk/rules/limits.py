"""Limits with their names resolved: what each row adds to them, under a decision and an outcome."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import TRUTHS, label_array, matching_positions, positions
from minrisk.losses import expression
from minrisk.rules.grammar import DECISION, Condition, Limit, Match, Order
from minrisk.rules.space import DecisionSpace
from minrisk.tables import Table
from minrisk.tables.names import name_key
from minrisk.tables.values import categories, category_key

LimitsLike = str | Limit | Iterable[str | Limit]
Columns = dict[str | Match, Array]
"""What limits read from each row: a column's numbers, or whether a clause on a column is true."""

_TRUTHS = {word: truth for word, truth in TRUTHS.items() if len(word) > 1}


def parse_limits(given: LimitsLike) -> tuple[Limit, ...]:
    """One limit or several, each once."""
    each = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    limits = tuple(dict.fromkeys(x if isinstance(x, Limit) else Limit.parse(x) for x in each))
    for pair in combinations(limits, 2):
        low, high = sorted(pair, key=lambda limit: limit.at_most)
        same = (low.kind, low.parts) == (high.kind, high.parts)
        if same and high.at_most and not low.at_most and low.value > high.value:
            raise InputError(f"the limits {quoted(pair)} contradict each other")
    return limits


def quoted(limits: Iterable[object]) -> str:
    return " and ".join(repr(str(limit)) for limit in limits)


@dataclass(frozen=True, eq=False)
class Limits:
    """Some limits on the decisions in a `space`."""

    each: tuple[Limit, ...]
    space: DecisionSpace

    @classmethod
    def of(cls, given: LimitsLike, space: DecisionSpace, table: Table) -> Self:
        """The limits, once every action, class and column that they name is known to exist."""
        limits = cls(parse_limits(given), space)
        for limit in limits:
            try:
                own, first = cls((limit,), space), np.zeros(1, np.intp)
                own.terms(limit, own.read(table.take(slice(1))), first, first)
            except InputError as error:
                raise InputError(f"in the limit {quoted([limit])}: {error}") from None
            if DECISION not in limits.names(limit):
                raise InputError(f"the limit {quoted([limit])} must read `decision`")
        return limits

    def __iter__(self) -> Iterator[Limit]:
        return iter(self.each)

    def __len__(self) -> int:
        return len(self.each)

    def check_for_batch(self) -> None:
        for limit in filter(self.reads_outcome, self):
            raise InputError(
                f"the limit {quoted([limit])} reads the outcome, which is not known when deciding; "
                "give it to `fit` or `certify`, as a share or a mean"
            )

    def names(self, limit: Limit) -> list[str]:
        """The columns that a limit reads, with the decision and the target among them."""
        pairs = [clause for clause in limit.clauses if isinstance(clause, Match)]
        names = [clause.name for clause in pairs]
        names += [clause.value for clause in pairs if self.compares_with_target(clause)]
        return [*names, *_numeric_names(limit)]

    def reads_outcome(self, limit: Limit) -> bool:
        return any(map(self.is_target, self.names(limit)))

    def selects_by_outcome(self, limit: Limit) -> bool:
        """Whether the outcome bears on which rows it counts."""
        among = limit.parts[2]
        names = [c.name for c in among if isinstance(c, Match)]
        names += [c.value for c in among if isinstance(c, Match) and self.compares_with_target(c)]
        nodes = (("-", c.left, c.right) for c in among if isinstance(c, Order))
        return any(map(self.is_target, [*names, *(n for e in nodes for n in expression.names(e))]))

    def is_target(self, name: str) -> bool:
        return name != DECISION and name_key(name) == name_key(self.space.target)

    def _is_column(self, name: str) -> bool:
        return name != DECISION and not self.is_target(name)

    def compares_with_target(self, clause: Match) -> bool:
        """Whether it compares the decision with the target, as `decision != risk` does."""
        is_action = positions([clause.value], self.space.actions)[0] >= 0
        return clause.name == DECISION and not is_action and self.is_target(clause.value)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that they read from a row to be decided."""
        names = (name for limit in self for name in self.names(limit))
        return list(dict.fromkeys(filter(self._is_column, names)))

    @cached_property
    def bans(self) -> tuple[Limit, ...]:
        """The shares of none or of all that read no outcome, which a rule keeps on every row."""
        sure = (k for k in self if k.kind == "share" and not self.reads_outcome(k))
        return tuple(limit for limit in sure if limit.value == (not limit.at_most))

    def banned(self, columns: Mapping[Any, Array], decisions: Array) -> Mask:
        """Which of each row's coded decisions would break one of the `bans`."""
        banned, own = np.zeros(decisions.shape, bool), taken(columns, slice(None), 1)
        for limit in self.bans:
            value, among = self.terms(limit, own, decisions, None)
            banned |= among & (value != limit.value)
        return banned

    def read(self, table: Table) -> Columns:
        found: Columns = {}
        for limit in self:
            for name in filter(self._is_column, _numeric_names(limit)):
                found[name] = table.numbers(table.find(name))
            for clause in self._on_columns(limit):
                keys, codes = categories(table, table.find(clause.name))
                wanted = _key(clause.value)
                true = [(_key(key) == wanted) == clause.equal and key != "" for key in keys]
                found[clause] = np.array(true, bool)[codes]
        return found

    def _on_columns(self, limit: Limit) -> list[Match]:
        return [c for c in limit.clauses if isinstance(c, Match) and self._is_column(c.name)]

    def absent_values(self, table: Table) -> Iterator[str]:
        """A line for each value that a limit names and no row has."""
        for limit in self:
            for clause in self._on_columns(limit):
                keys = categories(table, table.find(clause.name))[0]
                if _key(clause.value) not in map(_key, keys):
                    why = no_such(f"row has the {clause.name}", clause.value, filter(None, keys))
                    yield f"in the limit {quoted([limit])}: {why}"

    def terms(
        self, limit: Limit, columns: Mapping[Any, Array], decision: Array, outcome: Any
    ) -> tuple[Floats, Array]:
        """Each row's value, and whether the limit counts it. The arguments broadcast together.

        A clause on an empty cell is false, and an empty amount is NaN.
        """
        counted, amount, among = limit.parts
        reader = _Values(self, columns, decision, outcome)
        value = reader.amount(amount) if counted is None else reader.holds(counted)
        return np.asarray(value, float), np.asarray(reader.holds(among))

    def counted(
        self, limit: Limit, columns: Mapping[Any, Array], decision: Array, outcome: Any
    ) -> tuple[Floats, Floats]:
        """The sum and the count of a share or a mean. A row with no value adds to neither."""
        value, among = self.terms(limit, columns, decision, outcome)
        among = among & np.full((1,) * decision.ndim, True)
        if limit.kind == "mean":
            among = among & np.isfinite(value)
        return np.where(among, value, 0.0), among.astype(float)

    def observed(
        self, table: Table, actions: Array, outcomes: Array
    ) -> list[tuple[Floats, Floats]]:
        """`counted` for each limit, on rows where these actions met these outcomes."""
        seen = self.read(table), self.space.coded(actions), self.space.coded_outcomes(outcomes)
        return [self.counted(limit, *seen) for limit in self]

    def may_count(self, limit: Limit, classes: Array) -> bool:
        """Whether a row of one of these classes could be among those that the limit counts."""
        own = (c for c in limit.parts[2] if isinstance(c, Match) and self.is_target(c.name))
        outcomes = self.space.coded_outcomes(classes)
        return bool(np.any(_Values(self, {}, outcomes, outcomes).holds(tuple(own))))

    def jumps(self, columns: Mapping[Any, Array]) -> list[Floats]:
        """The numeric decisions at which some clause turns, whatever the outcome."""
        found = []
        for clause in (clause for limit in self for clause in limit.clauses):
            if isinstance(clause, Match):
                if clause.name == DECISION and not self.compares_with_target(clause):
                    found.append(np.array(_number(clause)))
                continue
            gap = ("-", clause.left, clause.right)
            if DECISION in (names := expression.names(gap)) and not any(map(self.is_target, names)):
                at_0, at_1 = (_Values(self, columns, np.array(a), None).amount(gap) for a in (0, 1))
                with np.errstate(all="ignore"):
                    found.append(np.divide(at_0, at_0 - at_1))
        return found


@dataclass(frozen=True, eq=False)
class _Values:
    """The values of amounts and conditions."""

    limits: Limits
    columns: Mapping[Any, Array]
    decision: Array
    outcome: Any

    def _coded(self, name: str) -> tuple[Array, tuple[Any, ...], str] | None:
        """The decisions or the outcomes, with the labels that they stand for and the noun."""
        if name == DECISION:
            return self.decision, self.limits.space.actions, "action"
        if self.limits.is_target(name):
            return self.outcome, self.limits.space.classes, "class"
        return None

    def numbers(self, name: str) -> Array:
        if (coded := self._coded(name)) is None:
            return self.columns[name]
        values, labels, noun = coded
        try:
            return np.array([*map(float, labels), np.nan])[values] if labels else values
        except ValueError:
            own = "decision" if name == DECISION else name
            raise InputError(
                f"the {noun} is no number, but one of {listing(labels)}; write a condition such "
                f"as {own}={labels[0]}"
            ) from None

    def amount(self, node: expression.Node) -> Any:
        return expression.evaluate(node, {n: self.numbers(n) for n in expression.names(node)})

    def holds(self, condition: Condition) -> Any:
        return reduce(np.logical_and, map(self._clause, condition), np.True_)

    def _clause(self, clause: Match | Order) -> Any:
        if isinstance(clause, Order):
            compare = np.greater if clause.strict else np.greater_equal
            return compare(self.amount(clause.left), self.amount(clause.right))
        if (coded := self._coded(clause.name)) is None:
            return self.columns[clause]
        (values, labels, noun), space = coded, self.limits.space
        if self.limits.compares_with_target(clause) and space.classes:
            named = positions(label_array(space.actions), space.classes)
            same = (named[self.decision] == self.outcome) & (self.outcome >= 0)
        elif self.limits.compares_with_target(clause):
            same = self.numbers(DECISION) == self.outcome
        elif not labels:
            same = values == _number(clause)
        elif (place := matching_positions([clause.value], labels)[0]) >= 0:
            same = values == place
        else:
            raise no_such(noun, clause.value, labels)
        return same == clause.equal


def taken(columns: Mapping[Any, Array], rows: Any, axes: int = 0) -> dict[Any, Array]:
    """Some rows of each column, ahead of further `axes` of length 1."""
    return {name: values[rows][(..., *[None] * axes)] for name, values in columns.items()}


def _numeric_names(limit: Limit) -> list[str]:
    nodes = [n for c in limit.clauses if isinstance(c, Order) for n in (c.left, c.right)]
    return [name for node in (limit.parts[1], *nodes) for name in expression.names(node)]


def _key(value: str) -> str:
    return _TRUTHS.get(key := category_key(value), key)


def _number(clause: Match) -> float:
    try:
        return float(clause.value)
    except ValueError:
        name = "the decision" if clause.name == DECISION else listing([clause.name])
        raise InputError(f"{name} is a number, and {listing([clause.value])} is not") from None
