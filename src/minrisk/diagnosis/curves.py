"""E_in and E_out, against the number of rows and against flexibility."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.diagnosis.refitting import Draw, Estimate, Refit
from minrisk.training.members import Member
from minrisk.training.problem import Problem

_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_FEWEST_ROWS, _FEWEST_GROUPS = 8, 3

Round = list[Draw]
"""One draw for each fold."""


@dataclass(frozen=True)
class Point:
    """A model's cost on the `rows` rows that it was fitted to, and on other rows."""

    model: str
    rows: int
    e_in: Estimate
    e_out: Estimate

    @classmethod
    def of(cls, problem: Problem, model: str, rounds: list[list[Refit]]) -> "Point":
        fits = [fit for each in rounds for fit in each]
        # The samples overlap, so E_in is given the standard error of one of them.
        rows, mean, se = np.mean([(f.rows, f.e_in.mean, f.e_in.se) for f in fits], axis=0).tolist()
        e_out = Estimate.out_of_fold(problem, row_losses(rounds))
        return cls(model, round(rows), Estimate(mean, se), e_out)


def row_losses(rounds: list[list[Refit]]) -> Floats:
    """Each scored row's cost, averaged over the rounds."""
    return np.mean([np.concatenate([fit.losses for fit in each]) for each in rounds], axis=0)


def whole(problem: Problem, member: Member) -> Round:
    return [Draw(member, train, test) for train, test in problem.folds]


def halves(problem: Problem, member: Member) -> list[Round]:
    """Each fold's training rows cut at random into two halves that share no group."""
    units = replace(problem.units, times=None)
    return _both_sides(replace(problem, units=units), member, 1 / 2)


def smaller(problem: Problem, member: Member) -> dict[float, list[Round]]:
    """Samples of each share of the training rows: random groups, or with times the latest rows."""
    found = {}
    for share in _SHARES:
        if problem.units.times is not None:
            rounds = _both_sides(problem, member, share)[:1]
        elif share == 1 / 2:
            rounds = halves(problem, member)
        else:
            rounds = [
                _both_sides(problem, member, share)[0],
                _both_sides(problem, member, 1 - share)[1],
            ]
        samples = [problem.units.take(draw.train) for each in rounds for draw in each]
        counts = [units.count for units in samples]
        rows = np.mean([len(units.groups) for units in samples])
        if min(counts) >= _FEWEST_GROUPS and rows >= _FEWEST_ROWS:
            found[share] = rounds
    return found


def _both_sides(problem: Problem, member: Member, share: float) -> list[Round]:
    """A share of each fold's training rows, and the rest of them."""
    inside, outside = [], []
    for k, (train, test) in enumerate(problem.folds):
        taken = problem.units.take(train).hold_back(share, problem.seed + k)
        inside.append(Draw(member, train[taken], test))
        outside.append(Draw(member, train[~taken], test))
    return [inside, outside]
