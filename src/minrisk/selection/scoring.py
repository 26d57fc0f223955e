"""One candidate's score: its losses out of fold, or a criterion of its fit to all the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.distributions import Categorical, Distribution
from minrisk.errors import InputError
from minrisk.labels import positions
from minrisk.losses import Loss, Rows
from minrisk.selection.candidates import Adapter
from minrisk.selection.sample import Sample, Split

_UNSEEN = 1e-3  # the chance, in all, of the classes that a classifier's fold lacks


@dataclass(frozen=True, eq=False)
class Validation:
    """For each scored row, the loss and the log score. A model with no distribution has none."""

    losses: Floats
    log_scores: Floats | None
    discrete: bool | None


def validate(candidate: Adapter, split: Split, loss: Loss | None, rows: Rows) -> Validation:
    classes = np.unique(split.sample.y) if candidate.classifies else None
    losses, logs, discrete = [], [], None
    fits = candidate.fold_fits(split)
    for fitted, test, (_, places) in zip(fits, split.tests, split.folds, strict=True):
        said = candidate.predict(fitted, test.X)
        columns = {name: values[places] for name, values in rows.items()}
        if isinstance(said, Categorical) and classes is not None:
            said = _over(said, classes)
        if isinstance(said, Distribution):
            discrete, y = said.discrete, _like(test.y, said.shape)
            logs.append(_by_row(said.logpdf(y)))
            each = -logs[-1] if loss is None else loss(loss.best(said, columns), y, columns)
        elif loss is None:
            raise InputError("it predicts no distribution, so it has no log loss; give a loss")
        else:
            each = loss(said, _like(test.y, said.shape), columns)
        losses.append(_by_row(each))
    # A loss with no value counts as the worst, so that it can't win.
    every = np.concatenate(losses)
    log_scores = np.concatenate(logs) if logs else None
    return Validation(np.where(np.isnan(every), np.inf, every), log_scores, discrete)


def _like(y: Array, shape: tuple[int, ...]) -> Array:
    """Flatten a column of outcomes if the predictions are flat, or the two would broadcast."""
    return y[:, 0] if y.shape[1:] == (1,) and len(shape) < 2 else y


def _by_row(values: Floats) -> Floats:
    """Return one number for each row, summed over its targets."""
    return values.reshape(len(values), -1).sum(axis=1)


def _over(dist: Categorical, classes: Array) -> Categorical:
    """Extend `dist` to all classes, with a small chance for any that its fold happened to lack."""
    if len(dist.classes) == len(classes):
        return dist
    unseen = np.log(_UNSEEN / (len(classes) - len(dist.classes)))
    logits = np.full((len(dist), len(classes)), unseen)
    logits[:, positions(dist.classes, classes)] = dist.log_probabilities + np.log1p(-_UNSEEN)
    return Categorical.from_logits(logits, classes)


def mean_and_error(losses: Floats, counts: Floats) -> tuple[float, float]:
    """The mean and its standard error, as if the rows' losses were independent."""
    if not np.isfinite(losses).all():
        return (np.inf if losses.max() == np.inf else -np.inf), np.inf
    n = float(counts.sum())
    mean = float(counts @ losses / n)
    return mean, float(np.sqrt(counts @ (losses - mean) ** 2 / (n * (n - 1)))) if n > 1 else np.inf


def criterion(candidate: Adapter, fitted: Any, sample: Sample, by: str) -> float:
    """The log evidence; or -2 loglik + 2k for AIC, and -2 loglik + k log n for BIC."""

    def read(name: str) -> float:
        value = candidate.read(fitted, name, sample)
        if value is None or np.isnan(value):
            raise InputError(f"its fit has no {name}, which {by} needs; compare by k-fold")
        return float(value)

    if by == "evidence":
        return read("log_evidence")
    price = 2.0 if by == "aic" else float(np.log(sample.counts.sum()))
    return -2 * read("log_likelihood") + price * read("n_parameters")
