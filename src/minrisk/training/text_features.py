"""Numbers for the models from free text, and from categories with many values.

A score is what a ridge regression on a text's n-grams predicts. The whole text is one of its
grams, so a common value gets its own shrunken mean, and a rare or new one that of its kin. A
fitting row has the score of a fit without its fold. Components say what a text is like.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import listing
from minrisk.models.nonlinear.validated import steady
from minrisk.passes import deadline, each
from minrisk.statistics import Scaling
from minrisk.statistics.association import residuals
from minrisk.tables import Column, Encoded, Encoder, Feature
from minrisk.tables.encoder import title
from minrisk.tables.features import MOST_DUMMIES, fit_number
from minrisk.tables.inputs import Inputs
from minrisk.tables.ngrams import WHOLE, TextMap, Vocabulary, grams_expected
from minrisk.tables.sampling import uniform
from minrisk.tables.schema import RARE
from minrisk.tables.values import categories
from minrisk.training.problem import Problem
from minrisk.training.sparse_ridge import SparseRidge

_COMPONENTS = 8
_MOST_ENTRIES = 20_000_000  # of the matrix of grams, with up to ten scores
_MOST_CLASSES = 50
_FEWEST_ROWS = 30
_CLEAR = 2  # standard errors


def with_text_features(
    problem: Problem, unit: str | None, folds: Ints | None = None, logged: bool = False
) -> tuple[Problem, dict[int, Encoder]]:
    """The problem with scores and components, and without the text that tells nothing.

    It comes with an encoder for each of the rows' `folds`, whose scores never saw that fold.
    `unit` is a column of groups. A model that doesn't know its values may still read their names.
    """
    encoder, table = problem.encoder, problem.data.table
    if not (columns := _worth_scoring(problem, unit)):
        return problem, {}
    if folds is None:
        folds = np.zeros(len(problem), np.intp)
        for k, (_, test) in enumerate(problem.folds, problem.units.order is not None):
            folds[test] = k
    with deadline.within(deadline.left() / 3):
        work = deadline.carried(partial(_Scored.of, problem, folds))
    found = dict(zip(columns, each(work, columns), strict=True))
    linked = {column.name: own for column, own in found.items() if own}
    idle = [c.name for c in columns if c.kind == "text" and c.name not in linked]

    # A column for each level would let a line undo the cross-fitting of their scores, so a line
    # gets one or the other. Units need their own effects, and a log its untried levels.
    levelled = {c.name for c in columns if c.kind == "category" and (logged or c.name == unit)}
    features, values = [], []
    for feature, own in zip(encoder.features, problem.inputs.encoded.compact.T, strict=True):
        if feature.column not in idle:
            replaced = feature.column in linked.keys() - levelled and feature.kind == "category"
            features.append(replace(feature, dummies=0) if replaced else feature)
            values.append(own)
    for name, scored in linked.items():
        features += [replace(f, dummies=0) if name in levelled else f for f in scored.features]
        values += scored.values
    read = (*problem.schema.columns, *(c for c in columns if c not in problem.schema.columns))
    encoder = replace(encoder, columns=read, features=tuple(features)).without(())
    encoders = {
        k: replace(
            encoder, texts=tuple(own.texts[min(k, len(own.texts) - 1)] for own in linked.values())
        )
        for k in range(folds.max() + 2)
    }
    encoder = encoders.popitem()[1]
    compact = np.array(values).reshape(len(values), len(problem)).T
    inputs = Inputs(table, Encoded(compact, encoder.features, (), True))
    notes = problem.notes
    if idle := [name for name in idle if name != unit]:
        why = "the words show no link to the target (--text keeps a column)"
        notes += (f"{listing(idle)}: left out, as {why}",)
    return replace(problem.reading(encoder, inputs), notes=notes), encoders if linked else {}


def _worth_scoring(problem: Problem, unit: str | None) -> list[Column]:
    """Text, the categories with more values than a line has columns for, and an unread unit."""
    many = [
        column
        for column in problem.encoder.columns
        if column.kind == "category"
        and len(set(categories(problem.data.table, column.name)[0]) - {""}) > MOST_DUMMIES
    ]
    unread = [Column(unit, "text")] if unit and unit not in problem.schema.kinds else []
    return [c for c in problem.schema.columns if c.kind == "text" or c in many] + unread


@dataclass(frozen=True, eq=False)
class _Scored:
    """A column's new features, with the fitting rows' values. The last map saw every fold."""

    texts: list[TextMap]
    features: list[Feature]
    values: list[Floats]

    @classmethod
    def of(cls, problem: Problem, folds: Ints, column: Column) -> Self | None:
        """None unless the scores clearly predict the target out of fold, or were asked for."""
        own = [f for f in problem.encoder.features if f.column == column.name and f.respells]
        keys, codes = categories(problem.data.table, column.name)
        keys = own[0].respelled(keys) if own else keys
        targets, prose = (
            _targets(problem, column.name),
            problem.schema.kinds.get(column.name) == "text",
        )
        rows = _affordable(problem, keys, codes, _MOST_ENTRIES / max(targets[0].shape[1] / 10, 1))
        used, index, counts = np.unique(codes[rows], return_inverse=True, return_counts=True)
        texts, w = [keys[k] for k in used], problem.fitting_weights[rows]
        if len(index) < _FEWEST_ROWS:
            return None
        if not len((vocabulary := Vocabulary.of(texts, counts, RARE)).grams):
            return None
        X = sparse.vstack(list(vocabulary.matrices(texts)), "csr")

        fits: list[SparseRidge] = []
        for Y in (Y[rows] for Y in targets):
            fit = _ridge(X, vocabulary, prose, index, Y, w, folds[rows])
            gains = np.sum((Y - w @ Y / w.sum()) ** 2 - (Y - fit.scores) ** 2, axis=1)
            gain, error = problem.units.take(rows).mean_and_error(gains)
            if gain > _CLEAR * error or (column.name in problem.schema.declared_text and not fits):
                fits.append(fit)
        if not fits:
            return None
        scores = np.hstack([fit.scores for fit in fits])
        axes = _components(X, vocabulary, counts, problem.seed)
        maps = [
            TextMap(
                column.name,
                vocabulary,
                np.hstack([*(fit.weights[k] for fit in fits), axes], dtype=np.float32),
                np.concatenate([*(fit.offsets[k] for fit in fits), np.zeros(axes.shape[1])]),
            )
            for k in range(len(fits[0].offsets))
        ]
        values = maps[-1](keys)[codes]
        filled = ~np.isnan(values[rows, :1])
        values[rows, : scores.shape[1]] = np.where(filled, scores, np.nan)
        features, taken = [], set(problem.schema.kinds)
        for j, own_values in enumerate(values.T):
            part = "score" if j < scores.shape[1] else "component"
            name = title(column.name, f"{part} {j + 1}", taken)
            if feature := fit_number(name, column.name, part, own_values):
                features.append(replace(feature, has_missing=False, output=j))
        return cls(maps, features, [f.standardise(values[:, f.output]) for f in features])


def _affordable(problem: Problem, keys: list[str], codes: Ints, most: float) -> Mask:
    """The rows to learn from: all, or random groups if their texts have over `most` grams."""
    sizes = grams_expected(keys)
    draws = uniform(problem.units.groups, problem.seed, 8)
    first = np.ones(len(keys))
    np.minimum.at(first, codes, draws)
    order = np.argsort(first, kind="stable")
    beyond = np.cumsum(sizes[order]) > most
    limit = first[order][beyond].min(initial=1)
    if np.sum(draws < limit) < _FEWEST_ROWS:  # the groups are too few to sample
        return uniform(codes, problem.seed, 8) < most / sizes.sum()
    return draws < limit


def _targets(problem: Problem, name: str) -> list[Floats]:
    """The target, and what a line in the other columns leaves of it if that is much less."""
    Y, w = problem.target.columns(problem.data.outcomes), problem.fitting_weights
    if problem.target.has_classes:
        commonest = np.sort(np.argsort(-Y.sum(axis=0), kind="stable")[:_MOST_CLASSES])
        Y = Y[:, commonest[1:] if len(commonest) == 2 else commonest]
    else:
        Y = np.clip(Y, *np.quantile(Y, [0.002, 0.998]))
        Y = steady(Scaling.of(Y, w).standardise(Y))
    encoded = problem.inputs.encoded
    others = np.array([f.column != name for f in encoded.features], bool)[encoded.dense_sources]
    if Y.shape[1] > 1 or not others.any():
        return [Y]
    left = residuals(encoded.dense[:, others], Y, problem.units.index % 5)
    return [Y, steady(left)] if left.var() < 0.9 * Y.var() else [Y]


def _ridge(X: sparse.csr_array, vocabulary: Vocabulary, prose: bool, *rows: Array) -> SparseRidge:
    """The better fit. A category's spelling may say much, as a title's, or little, as a code's."""
    fits = []
    for spelling in (1.0,) if prose else (1.0, 0.2):
        # A slip spoils a whole word, and few of its characters.
        scale = np.array([spelling, spelling * (1 if prose else 0.3), 1.0])[vocabulary.kinds]
        fit = SparseRidge.of(X if prose else (X * scale).tocsr(), *rows)
        fits.append(replace(fit, weights=fit.weights * scale[:, None]))
    return min(fits, key=lambda fit: fit.error)


def _components(X: sparse.csr_array, vocabulary: Vocabulary, counts: Ints, seed: int) -> Floats:
    """The directions in which the rows' texts differ most."""
    count = min(_COMPONENTS, min(X.shape) - 1)
    if count < 1:
        return np.zeros((X.shape[1], 0))
    weighted = X * np.sqrt(counts)[:, None] * (vocabulary.kinds != WHOLE)
    return randomized_svd(weighted.tocsr(), count, n_iter=2, random_state=seed % 2**31)[2].T
