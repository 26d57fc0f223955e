"""A look at each input against the target, on the fitting rows."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.statistics.association import differ, follow, ranks, residuals, standardised
from minrisk.tables import Encoded
from minrisk.training.score_features import score_columns

_DATE_PARTS = ("time", "weekday", "sine", "cosine", "hour")


def idle_date_parts(encoded: Encoded, target: Floats) -> list[str]:
    """The features made from dates that show no link to the target, and would only add noise."""
    dated = [j for j, feature in enumerate(encoded.features) if feature.part in _DATE_PARTS]
    if not dated:
        return []
    # What the other columns explain is taken out, so that a smaller effect can show.
    others = encoded.dense[:, ~np.isin(encoded.dense_sources, dated)]
    ranked = np.hstack([ranks(target), standardised(residuals(others, ranks(target)))])
    idle = []
    for j in dated:
        feature, values = encoded.features[j], encoded.compact[:, j]
        p = differ(ranked, values) if feature.kind == "category" else follow(ranked, values)
        if p > 0.002:
            idle.append(feature.name)
    return idle


def leaky_columns(encoded: Encoded, target: Floats, classes: bool) -> list[str]:
    """The columns that alone tell the target almost exactly.

    Sorted by such a column, neighbouring rows have nearly the same target.
    """
    n = len(target)
    if n < 30:
        return []
    shuffled = np.random.default_rng(0).permutation(n)  # ties must not keep file order
    y = (target if classes else ranks(target))[shuffled]
    variance = y.var(axis=0).sum()
    if classes and n - y.sum(axis=0).max() < 5:  # so few rows can lie side by side by chance
        return []
    found, scores = [], score_columns(encoded)
    for feature, values in zip(encoded.features, encoded.compact[shuffled].T, strict=True):
        if feature.column in scores:  # which are meant to, and have a caveat of their own
            continue
        order = np.argsort(values, kind="stable")
        steps = np.sum(np.diff(y[order], axis=0) ** 2, axis=1)
        if feature.kind == "category":  # levels have no order, so only steps within one count
            steps = steps[np.diff(np.nan_to_num(values[order], nan=-1)) == 0]
            allowed = 0.0
        else:  # a perfect column still changes class once for each run of one class
            allowed = min(2 * (y.shape[1] - 1), n / 10, n * variance / 2) if classes else 0.0
        by_chance = 2 * len(steps) * variance
        if steps.sum() - allowed < (0.03 if classes else 0.005) * by_chance:
            found.append(feature.column)
    return list(dict.fromkeys(found))
