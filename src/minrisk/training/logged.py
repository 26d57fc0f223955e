"""Learning the actions' effects from a log's doubly robust scores."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from minrisk.arrays import Floats
from minrisk.labels import label_array
from minrisk.passes import cores, one_thread, step, thread_pool
from minrisk.selection import Fold
from minrisk.splits.units import Units
from minrisk.statistics import Scaling
from minrisk.tables.inputs import Inputs
from minrisk.training.cross_validation import CVResult
from minrisk.training.data import LabelledData
from minrisk.training.effect_learners import COMMON, Effect, LearnedEffect, learn_effect
from minrisk.training.effects import SHAPE_LEVELS, Effects, features, moments
from minrisk.training.leaderboard import Entry, Leaderboard
from minrisk.training.logging_policy import LoggingPolicy
from minrisk.training.loss_range import LossRange
from minrisk.training.problem import Problem
from minrisk.training.support import Assignment
from minrisk.training.tails import Tail

_SHAPE_PRIOR = 150  # rows' worth of belief that an action changes no shape
_MOST_FOR_TREES = 12  # effects


@dataclass(frozen=True, eq=False)
class EffectTraining:
    """The scored rows of a `problem`, with the outcomes that were `predicted` out of fold."""

    problem: Problem
    predicted: CVResult
    logging: LoggingPolicy
    log: Assignment
    effort: str

    @cached_property
    def inputs(self) -> Inputs:
        return self.problem.inputs.take(self.problem.scored)

    @cached_property
    def data(self) -> LabelledData:
        return self.problem.data.take(self.problem.scored)

    @cached_property
    def usual(self) -> Floats:
        return np.vstack([moments(dist) for dist in self.predicted.dists or ()])

    @cached_property
    def scores(self) -> Floats:
        """Each action's outcome less the usual one: (rows, actions, moments).

        It is m + 1(taken) (outcome - m) / chance, where m has each action's common effect.
        """
        log, target, w = self.log, self.problem.target, self.log.units.weights
        misses = target.columns(self.data.outcomes)[:, target.has_classes :] - self.usual
        weights = (log.taken[:, None] == np.arange(len(log.actions))) / log.chances[:, None]
        # Least squares on the action less its chances, which gives the effects with little noise.
        surprise = (weights > 0) - log.likely
        common = np.linalg.lstsq(surprise * w[:, None] ** 0.5, misses * w[:, None] ** 0.5, 1e-8)[0]
        m = common - (log.likely @ common)[:, None]
        return m + weights[..., None] * (misses - m[np.arange(len(m)), log.taken])[:, None]

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.usual, self.log.units.weights)

    @cached_property
    def learned(self) -> dict[tuple[int, int], LearnedEffect]:
        """By action and moment, beside the commonest action."""
        log, (_, actions, count) = self.log, self.scores.shape
        X = features(self.inputs, self.usual, self.scaling, self.problem.target.has_classes)
        usual, likely = int(np.bincount(log.taken).argmax()), log.likely.clip(1e-4)
        keys = [(a, k) for a in range(actions) if a != usual for k in range(count)]
        effort = "lines" if len(keys) > _MOST_FOR_TREES else self.effort

        def learn(key: tuple[int, int]) -> LearnedEffect:
            both = log.allowed[:, [key[0], usual]].all(axis=1)
            precision = (both + 1e-9) / np.sum(1 / likely[:, [key[0], usual]], axis=1)
            scores = self.scores[:, key[0], key[1]] - self.scores[:, usual, key[1]]
            units = replace(log.units, weights=log.units.weights * precision)
            with one_thread():
                return learn_effect(X, scores, units, self._folds, self.problem.seed, effort)

        with step("effects of the actions"), thread_pool(cores()) as pool:
            return dict(zip(keys, pool.map(learn, keys), strict=True))

    @cached_property
    def _folds(self) -> list[Fold]:
        units = self.log.units
        return Units(units.groups, units.weights, None).folds(5, self.log.taken, self.problem.seed)

    def _out_of_fold(self, learner: str | None) -> Floats:
        """The effects of one learner, or if None the shipped ones."""
        effects = np.zeros(self.scores.shape)
        for (a, k), own in self.learned.items():
            each = own.out_of_fold
            effects[:, a, k] = own.shipped if learner is None else each.get(learner, each[COMMON])
        return effects

    @cached_property
    def effects(self) -> Effects:
        log, target, (_, actions, count) = self.log, self.problem.target, self.scores.shape
        learned, w = self.learned, log.units.weights
        contrasts = tuple(
            tuple(learned[a, k].effect if (a, k) in learned else Effect(0.0) for k in range(count))
            for a in range(actions)
        )
        misses = target.columns(self.data.outcomes)[:, target.has_classes :] - self.usual
        return Effects(
            self.logging,
            self.scaling,
            contrasts,
            np.average(misses, axis=0, weights=w),
            None if target.has_classes else self._shapes(),
            target.task == "count" or target.censored,
        )

    def _shapes(self) -> Floats:
        """For each action, the share of its outcomes below each of some predicted quantiles."""
        y, log, folds = self.problem.data.outcomes, self.log, self.problem.folds
        pairs = list(zip(self.predicted.dists or (), (y[test] for _, test in folds), strict=True))
        high = np.concatenate([dist.cdf(own) for dist, own in pairs])[:, None]
        low = np.concatenate([dist.cdf(np.nextafter(own, -np.inf)) for dist, own in pairs])[:, None]
        # An outcome with a chance of its own is spread evenly over the levels that it spans.
        below = np.clip((SHAPE_LEVELS - low) / np.maximum(high - low, 1e-12), 0, 1)
        below[:, 0], below[:, -1] = 0, 1
        own = (log.taken == np.arange(len(log.actions))[:, None]) * log.units.weights
        own = own / np.average(log.units.weights)
        return (own @ below + _SHAPE_PRIOR * SHAPE_LEVELS) / (own.sum(1)[:, None] + _SHAPE_PRIOR)

    def _costs(self, learner: str | None) -> Floats:
        """Every action's expected cost out of fold. For a number it is the cost at the mean."""
        means = self.effects.means(self.usual, self._out_of_fold(learner), self.log.likely)
        loss, columns = self.problem.loss, self.data.cost_columns
        if classes := self.problem.target.classes:
            return np.sum(loss.tabulate(classes, columns) * means, axis=2)
        each = enumerate(self.log.actions)
        return np.column_stack([loss(label_array([a]), means[:, k, 0], columns) for k, a in each])

    def leaderboard(self) -> Leaderboard:
        """The doubly robust cost of the decisions that each learner would take."""
        log, rows = self.log, np.arange(len(self.usual))
        seen = self.data.cost(self.problem.loss, label_array(log.actions)[log.taken])
        shipped = self._costs(None)
        scores = shipped.copy()
        scores[rows, log.taken] += (seen - shipped[rows, log.taken]) / log.chances

        def entry(name: str, approach: str, costs: Floats, weight: float) -> Entry:
            chosen = np.where(log.allowed, costs, np.inf).argmin(axis=1)
            return Entry(
                name, approach, *log.units.mean_and_error(scores[rows, chosen]), None, weight
            )

        names = dict.fromkeys(name for own in self.learned.values() for name in own.weights)
        entries = [
            entry(
                name,
                "learner of effects",
                self._costs(name),
                float(np.mean([own.weights.get(name, 0.0) for own in self.learned.values()])),
            )
            for name in names
        ]
        average = entry("shrunken average", "average of learners", shipped, 1.0)
        best = tuple(sorted(entries, key=lambda own: own.cv_loss))
        return Leaderboard(best, average if self.effects.vary else entries[0])

    def loss_range(self) -> LossRange:
        """Any action's cost may count in a score, and so may a gain, whose tail is kept too."""
        loss, data, units = self.problem.loss, self.data, self.log.units
        expected = self._costs(None)
        reach = np.ptp(expected) / 4
        own = float(expected.min() - reach), float(expected.max() + reach)
        if np.isfinite(loss.limits()).all():
            return LossRange(*loss.limits(), loss.limits()[1], None, expected=own)
        if classes := self.problem.target.classes:
            table = loss.tabulate(classes, data.cost_columns).reshape(len(data), -1)
        else:
            table = np.column_stack([data.cost(loss, label_array([a])) for a in self.log.actions])
        costs, gains = Tail.of(table.max(axis=1), units), Tail.of(-table.min(axis=1), units)
        least, most = -gains.cap(len(data) // 3), costs.largest
        return LossRange(least, most, most, None, costs, {"gains": gains}, own)
