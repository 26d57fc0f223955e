"""Trying the candidates on growing samples of a long table, and dropping the losers early."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.passes import Progress, deadline
from minrisk.selection.stacking import stacking_weights
from minrisk.training.blend import blend_weights
from minrisk.training.candidates import Candidate
from minrisk.training.cross_validation import CVResult, cross_validate
from minrisk.training.leaderboard import Entry
from minrisk.training.problem import Problem
from minrisk.training.streamed import STREAMED

_FEWEST_ROWS = 25_000  # below which all the candidates are quick
_FIRST, _GROWTH = 8000, 5
_RARE_ROWS = 300  # outside the commonest class, for scores to tell candidates apart
_SCORED = 10_000
_LEAST_WEIGHT = 0.1


def race(
    problem: Problem,
    candidates: list[Candidate],
    sized: Callable[[Problem], list[Candidate]],
    progress: Progress | None,
) -> tuple[list[Candidate], list[Entry]]:
    """The candidates that are worth all the rows, and how the others did when they were dropped.

    The trees that should learn from the most rows come first among the trees. `sized` gives
    candidates with settings that suit a sample.
    """
    rng = np.random.default_rng([problem.seed, 9])
    train, test = map(rng.permutation, problem.fits[-1])
    size, scored = _FIRST, _SCORED
    if problem.target.has_classes:
        rare = max(len(problem) - np.bincount(problem.y).max(), 1) / len(problem)
        size, scored = (max(each, int(_RARE_ROWS / rare)) for each in (size, scored))
    going = {candidate.name: candidate for candidate in candidates}
    dropped: list[Entry] = []
    while len(problem) >= _FEWEST_ROWS and size <= len(train) / 2.5 and not deadline.passed():
        sample = problem.held_out(np.sort(train[:size]), np.sort(test[:scored]))
        runners = [candidate for candidate in sized(sample) if candidate.name in going]
        results = cross_validate(sample, runners, None, progress)[0]
        if deadline.passed():  # some were cut short, which says nothing of them
            break
        kept = _winners(sample, runners, results, last=size * _GROWTH > len(train) / 2.5)
        dropped += [
            replace(Entry.of(t, sample, 0.0), rows=size) for t in results if t.name not in kept
        ]
        going, size = {name: going[name] for name in kept}, size * _GROWTH
    return list(going.values()), dropped


def _winners(
    sample: Problem, runners: list[Candidate], results: list[CVResult], last: bool
) -> list[str]:
    """The names of those that go on. Trees gain the most from further rows, so some always do.

    Trees that start from a line are slow to find an interaction, which only more rows would show.
    So plain ones lead if they beat every line, and a line stays to the `last` trial to tell that.
    """
    weights = _weights(sample, results)
    scores = {t.name: np.mean(t.log_scores) for t in results if t.log_scores is not None}
    ranked = sorted((c for c in runners if c.name in weights), key=lambda c: scores[c.name])
    trees = [c for c in ranked if c.boosted]
    plain = [c for c in trees if not c.member.estimator.linear_start][-1:]
    line = [c for c in ranked if c.name.removeprefix("log-") in STREAMED][-1:]
    beats = plain and line and scores[plain[0].name] > scores[line[0].name]
    lead = plain if beats else trees[-1:]
    others = [c for c in ranked if weights[c.name] >= _LEAST_WEIGHT] + (plain + line) * (not last)
    return list(dict.fromkeys(["constant", *(c.name for c in lead + others[::-1])]))


def _weights(sample: Problem, results: list[CVResult]) -> dict[str, float]:
    """Each one's weight in a stack, or for a number in a blend."""
    pool = [t for t in results if t.log_scores is not None and not t.holds_rows]
    if not pool:
        return {}
    w, y = sample.weights[sample.scored], sample.y[sample.scored]
    weights: Floats = stacking_weights(np.array([t.log_scores for t in pool]).T, w)
    if not sample.target.has_classes:
        means = np.array([t.dists[0].mean() for t in pool if t.dists]).T
        weights = np.maximum(weights, blend_weights(means, y, w))
    return dict(zip((t.name for t in pool), weights.tolist(), strict=True))
