"""Which of the target's labels the codes 0, 1, ... of a fitted classifier stand for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize

from minrisk.arrays import Array, Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, label_key, matching_positions, positions

_CLEAR = 4.0  # standard errors


def labels_of_codes(estimator: Any, given: Sequence[Any] | None, found: list[Any]) -> Array:
    """The `given` labels; or the codes themselves, spelt as the labels `found` in the target."""
    codes = np.asarray(getattr(estimator, "classes_", [])).tolist()
    if not (codes and codes == list(range(len(codes))) and hasattr(estimator, "predict_proba")):
        raise InputError("`classes` is for a model that gives the chances of the codes 0, 1, ...")
    if given is not None:
        if isinstance(given, str) or not len({*map(label_key, given)}) == len(given) == len(codes):
            raise InputError(f"`classes` must list {len(codes)} labels, one for each code")
        return label_array(given)
    places = matching_positions(label_array(found), codes)
    if np.any(places < 0):
        raise _unknown(codes, found)
    spelt = dict(zip(places.tolist(), found, strict=True))
    as_codes = np.all(positions(label_array(found), codes) >= 0)
    return label_array(codes if as_codes else [spelt.get(code, code) for code in codes])


def _unknown(known: Sequence[Any], found: Sequence[Any]) -> InputError:
    return InputError(
        f"the model's classes are {listing(known)}, and the target has {listing(found)}; give "
        "classes=[...], with the label of code 0 first"
    )


def check_codes(known: Array, classes: tuple[Any, ...], chances: Floats, truth: Ints) -> None:
    """Refuse labels for the codes if the rows have others, or clearly favour another order."""
    if len(classes) > len(known):
        raise _unknown(known.tolist(), classes)
    # Ranks, so that neither a rare class nor a bias in the chances looks like a swap.
    ranks = np.column_stack([np.searchsorted(np.sort(own), own) for own in chances.T]).astype(float)
    ranks = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9)
    met = np.eye(len(classes))[truth]
    z = met.T @ ranks / np.sqrt(np.maximum(met.sum(axis=0) * (1 - met.mean(axis=0)), 1))[:, None]
    best = optimize.linear_sum_assignment(z, maximize=True)[1]
    moved = np.flatnonzero(best != np.arange(len(classes)))
    if len(moved) and np.mean(z[moved, best[moved]] - z[moved, moved]) > 2 * _CLEAR:
        raise InputError(
            f"the model's chances go against the labels {listing([classes[k] for k in moved])}, "
            "as if they were swapped; give classes=[...], with the label of code 0 first"
        )
