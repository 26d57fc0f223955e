"""Trying a bandit where the truth is known."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.bounds.checks import whole
from minrisk.distributions import Distribution
from minrisk.errors import InputError
from minrisk.labels import positions


def regret(
    bandit: Any,
    truth: Distribution | Callable[[Floats], Distribution],
    plays: int | ArrayLike,
    *,
    batch: int = 1,
    seed: int = 0,
) -> Floats:
    """Play and update `bandit`. After each play: the mean reward lost so far, against the best.

    `truth` has a distribution of rewards for each arm, and `plays` is their number. For a
    contextual bandit `plays` is the contexts, and `truth` maps them to such distributions.

    `minrisk.report.regret.plot_regret` draws such curves.
    """
    contexts = np.asarray(plays, dtype=float) if callable(truth) else None
    total = whole(plays, "plays", 1) if contexts is None else len(contexts)  # type: ignore[arg-type]
    laws = truth(contexts) if callable(truth) else truth  # type: ignore[arg-type]
    shape = total, len(bandit.arms)
    if laws.shape != (shape[1:] if contexts is None else shape):
        raise InputError(f"truth needs a distribution for each of the {shape[1]} arms")
    means, chosen = np.broadcast_to(laws.mean(), shape), np.empty(total, np.intp)
    generator = np.random.default_rng(seed)
    for start in range(0, total, whole(batch, "batch", 1)):
        rows = np.arange(start, min(start + batch, total))
        given = () if contexts is None else (contexts[rows],)
        arms = bandit.choose(*given or [len(rows)])
        chosen[rows] = places = positions(arms, bandit.arms)
        played = laws[places if contexts is None else (rows, places)]
        bandit.update(arms, played.rvs(random_state=generator), *given)
    return np.cumsum(means.max(axis=1) - means[np.arange(total), chosen])
