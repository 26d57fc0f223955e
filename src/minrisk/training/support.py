"""The kinds of row that never got an action, and checks that a log's chances fit its actions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import InputError, listing
from minrisk.splits.units import Units
from minrisk.statistics.association import ranks
from minrisk.tables import Encoded
from minrisk.training.log import Log
from minrisk.words import figure

_FALSE_ALARMS = 1e-4  # of the logs whose chances are right
_MOST_LEAVES = 48


@dataclass(frozen=True, eq=False)
class Untried:
    """A kind of row that never got an `action`: its `columns` lie above `lows`, up to `highs`."""

    action: int
    columns: Ints
    lows: Floats
    highs: Floats

    def holds(self, X: Floats) -> Mask:
        own = X[:, self.columns]
        return np.all((self.lows < own) & (own <= self.highs), axis=1)

    @classmethod
    def find(cls, X: Floats, taken: Ints, chances: Floats, count: int, known: bool) -> list[Self]:
        """The leaves of a tree that lack an action beyond chance, for each of `count` actions.

        `chances` are of the actions `taken`, and are `known` unless they were estimated.
        """
        from sklearn.tree import DecisionTreeClassifier

        found, sure = [], known & (chances > 1 - 1e-9)
        for action in np.unique(taken).tolist():
            own = taken == action
            # What a row's chance of it would be at the least, were it open to that row.
            least = np.quantile(chances[own], 0.1, weights=1 / chances[own], method="inverted_cdf")
            evidence = np.where(sure, 5.0, -np.log1p(-np.minimum(least, 1 - chances).clip(0, 0.99)))
            tried = own | (known & (count == 2) & ~sure)
            tree = DecisionTreeClassifier(
                criterion="entropy", max_leaf_nodes=_MOST_LEAVES, random_state=0
            ).fit(X, tried)
            leaves, nodes = tree.apply(X), tree.tree_
            empty = np.bincount(leaves, tried) == 0
            telling = np.bincount(leaves, evidence) > np.log(X.size) + 6
            for leaf in np.flatnonzero(empty & telling):
                path = tree.decision_path(X[[int(np.argmax(leaves == leaf))]]).indices
                left, cuts = nodes.children_left[path[:-1]] == path[1:], nodes.threshold[path[:-1]]
                ends = np.where(left, -np.inf, cuts), np.where(left, cuts, np.inf)
                found.append(cls(action, nodes.feature[path[:-1]].astype(np.intp), *ends))
        return found


def allowed_actions(untried: list[Untried] | tuple[Untried, ...], X: Floats, count: int) -> Mask:
    allowed = np.ones((len(X), count), bool)
    for kind in untried:
        allowed[kind.holds(X), kind.action] = False
    return allowed


@dataclass(frozen=True, eq=False)
class Assignment:
    """The actions `taken` on some rows, with their `chances`, and the `allowed` ones of each row.

    `likely` has every action's chance as a model of the inputs gives it, or as if they were equal.
    """

    log: Log
    actions: tuple[Any, ...]
    taken: Ints
    chances: Floats
    likely: Floats
    allowed: Mask
    units: Units

    def check(self, encoded: Encoded, others: dict[str, Floats], joint: Floats | None) -> None:
        """Refuse chances that the actions belie. `joint` has them predicted from all the inputs.

        With the right chances, 1(taken) / chance has a mean of 1 on any kind of row that could have
        had the action. That is tried along each input, and along some `others`.
        """
        sources = [encoded.features[j] for j in encoded.dense_sources]
        # A score is made of other rows' outcomes, and so of their actions.
        plain = [k for k, feature in enumerate(sources) if feature.part != "score"]
        names = [*(listing([sources[k].column]) for k in plain), *others]
        X = ranks(np.column_stack([encoded.dense[:, plain], *others.values()]))
        limit = scipy.stats.norm.isf(_FALSE_ALARMS / (2 * (len(names) + 2) * len(self.actions)))
        each = np.array([self._z(X, action) for action in range(len(self.actions))])
        action = int(np.abs(each[:, 0]).argmax())
        mean = np.mean(((self.taken == action) / self.chances)[self.allowed[:, action]])
        if abs(each[action, 0]) > limit and abs(mean - 1) > 0.1:
            raise InputError(
                f"the chances in {listing([self.log.propensity])} don't fit the actions: "
                f"{listing([self.actions[action]])} was taken {figure(mean, 2)} times as often as "
                "they imply. Each must be the chance of the action that its own row got, and the "
                "table must have the columns that ruled out an action for some rows"
            )
        z = np.abs(each[:, 1:]).max(axis=0, initial=0)
        order = np.argsort(-z, kind="stable")
        named = [names[j] for j in order if z[j] > 0.8 * limit] * bool(np.any(z > limit))
        together = [
            self._z(ranks(own[:, None]), a)[1]
            for a, own in enumerate(() if joint is None else joint.T)
        ]
        if named or max([abs(each[action, 0]), *together]) > limit:
            raise self._refusal(list(dict.fromkeys(named)))

    def _z(self, X: Floats, action: int) -> Floats:
        """For the action's mean weight, then for its link with each column."""
        likely = self.likely[:, action] * self.allowed[:, action]
        excess = likely * ((self.taken == action) / self.chances - 1)
        G = np.column_stack([np.ones(len(X)), X - likely @ X / (likely.sum() or 1)])
        totals = G * excess[:, None]
        if self.units.count < len(X):
            order = np.argsort(self.units.index, kind="stable")
            starts = np.unique(self.units.index[order], return_index=True)[1]
            totals = np.add.reduceat(totals[order], starts)
        # A rare column's few rows may all lack the action, and would then seem not to vary.
        variance = np.maximum(np.sum(totals**2, axis=0), likely * (1 - likely) @ G**2)
        # A sum of few terms has heavier tails than the normal: this is Bernstein's allowance.
        sums, most = totals.sum(axis=0), np.abs(totals).max(axis=0)
        return sums / np.sqrt(variance + np.abs(sums) * most / 3 + 1e-300)

    def _refusal(self, named: list[str]) -> InputError:
        # With a column from after the action in `likely`, innocent ones seem to tell as well.
        named = named if self.log.randomised else named[:1]
        subject = ", ".join(named[:12]) if named else "the inputs together"
        what = f"{subject} predict{'s' * (len(named) == 1)} {listing([self.log.action])}"
        leave = "Leave out any column that was measured after the action, with --ignore"
        if self.log.randomised:
            return InputError(
                f"a randomised log gives every row the same chances, but {what}. {leave}. If whole "
                "groups got an action together, give --group; if the chances differed, give "
                "--propensity"
            )
        return InputError(
            f"{what} beyond the chances in {listing([self.log.propensity])}. {leave}; or else the "
            "chances are wrong"
        )
