"""Training on a table of which only a sample is in memory."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError
from minrisk.models.nonlinear.validated import AllRows
from minrisk.passes import deadline
from minrisk.selection import Fold
from minrisk.tables import Parts, Table
from minrisk.tables.sampling import uniform
from minrisk.tables.streaming import Stream
from minrisk.training.candidates import Candidate
from minrisk.training.members import Member
from minrisk.training.problem import Problem
from minrisk.training.streamed import FoldReader, FoldScorer, learn_from_all
from minrisk.words import counted

_BYTES_A_SCORE = 50  # of LightGBM's for each row, besides a byte for each input
_CELLS_A_SECOND = 2_000_000  # that are worth binning under a time limit
_VALIDATED, _RARE_ROWS = 30_000, 1000


def reader_folds(problem: Problem, reader: FoldReader) -> list[Fold]:
    """The folds that a pass over the table can tell, row by row."""
    places = reader.folds(problem.units)
    folds = [
        (np.flatnonzero(np.isin(places, others)), np.flatnonzero(places == k))
        for k, others in reader.plan.items()
    ]
    if not (folds := [fold for fold in folds if all(map(len, fold))]):
        raise InputError("validation needs at least 2 folds, and groups or times to fill them")
    return folds


def with_one_fit(problem: Problem) -> Problem:
    """The problem with some groups set apart for all its folds to score, if it has enough.

    One fit to nearly all of a large table then takes the place of one for each fold.
    """
    wanted = float(_VALIDATED)
    if problem.target.has_classes:
        wanted = max(wanted, _RARE_ROWS * len(problem) / np.bincount(problem.y).clip(1).min())
    apart = uniform(problem.units.groups, problem.seed, 9) < min(wanted / len(problem), 0.5)
    train = np.flatnonzero(~apart)
    folds = [(train, test[apart[test]]) for _, test in problem.folds]
    enough = problem.units.count >= 200 and all(len(test) for _, test in folds)
    suits = enough and problem.units.order is None
    return replace(problem, folds=folds, one_fit=True) if suits else problem


@dataclass(frozen=True, eq=False)
class LargeTable:
    """Gives the candidates all the rows that they can take. Trees take `memory` bytes' worth."""

    stream: Stream
    reader: FoldReader
    memory: float

    def fitted(
        self, problem: Problem, chosen: list[Candidate], trees: int
    ) -> tuple[list[Candidate], FoldScorer, list[str]]:
        """The candidates, those that learn by passes already fitted. The first `trees` get rows."""
        reader, chosen = self.reader, list(chosen)
        places = reader.folds(problem.units)
        with deadline.within(deadline.left() / 3):
            fits, rows, unsettled = learn_from_all(self.stream, reader, problem, chosen)
        boosted = [c.name for c in chosen if c.boosted][:trees]
        binned = self._binned_rows(problem) if boosted else np.zeros(0, bool)
        for place, candidate in enumerate(chosen):
            if fit := fits.get(candidate.name):
                by_fold = [fit[0][places[test[0]]] for _, test in problem.folds]
                chosen[place] = replace(candidate, member=fit[1], by_fold=by_fold)
            elif candidate.name in boosted:
                every, client = self._every(candidate.member, binned)
                chosen[place] = replace(candidate, every=every, client=client)

        learned = [f"{', '.join(fits)} learned from all {rows:,} fitting rows"] * bool(fits)
        learned += [f"{', '.join(boosted)} from {binned.sum():,} (see --memory)"] * bool(boosted)
        learned += [f"any other from a uniform sample of {len(problem):,} (see --sample)"]
        notes = [f"a large table: {'; '.join(learned)}"]
        if unsettled:
            notes.append(f"{', '.join(unsettled)} had not quite settled when the passes ended")
        if strays := int(reader.rows.sum()) - rows:
            notes.append(
                f"{counted(strays, 'row')} of classes too rare for the sample: not learned"
            )
        each_fold = {name: fit[0] for name, fit in fits.items()}
        return chosen, FoldScorer(reader, problem.loss, each_fold, rows, len(problem)), notes

    def _binned_rows(self, problem: Problem) -> Mask:
        """As many as fit, at random; and none of a group that one fit is scored on."""
        rows, groups = self.reader.rows.copy(), self.reader.facts.groups
        if problem.one_fit:
            scored = problem.units.groups[problem.scored]
            rows[scored if groups is None else np.isin(groups, scored)] = False
        inputs, classes = problem.inputs.view("compact").shape[1], len(problem.target.classes)
        size = inputs + _BYTES_A_SCORE * (classes if classes > 2 else 1)
        most = max(
            min(self.memory / size, _CELLS_A_SECOND * deadline.left() / inputs), len(problem)
        )
        if (share := most / rows.sum()) < 1:
            for start in range(0, len(rows), 2**20):  # in blocks, to spare memory
                places = np.arange(start, min(start + 2**20, len(rows)))
                rows[places] &= uniform(places, problem.seed, 10) < share
        return rows

    def _every(self, member: Member, rows: Mask) -> tuple[AllRows, Any]:
        """The rows as a pass that can run anywhere, and any cluster to run it on."""
        stream, client = self.stream, None
        if isinstance(stream, Parts) and stream.client is not None:
            stream, client = replace(stream, client=None, progress=None), stream.client
        work = partial(_block, replace(self.reader, rows=rows), member)
        return AllRows(int(rows.sum()), partial(stream.map, work, "binning")), client


def _block(reader: FoldReader, member: Member, table: Table) -> tuple[Floats, Array, Floats]:
    """The reader's rows, in their order. One that the member can't take gets no weight."""
    block, count = reader(table), int(reader.rows[table.places].sum())
    order: Ints = np.argsort(block.inputs.table.places, kind="stable")
    order = order[(block.y[order] > 0) | (not member.log)]
    X, y = member.matrix(block.inputs)[order], member.scale(block.y[order])
    spare = (0, count - len(order))
    return np.pad(X, (spare, (0, 0))), np.pad(y, spare), np.pad(block.units.weights[order], spare)
