"""Running LightGBM round by round, and filling its bins from rows that don't fit in memory."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.passes import deadline, release_memory

_WORTH = 2e-4  # the share of the loss that a run of rounds must gain

Block = tuple[Floats, Floats, Floats, Floats | float | None]
"""Some rows' inputs, labels and weights, and any scores that boosting starts from."""


def grow(params: dict[str, Any], data: Any, rounds: int) -> Any:
    """A booster of so many rounds, or of as many as there is time for."""
    import lightgbm

    booster = lightgbm.Booster(params, data)
    for _ in range(rounds):
        booster.update()
        if deadline.passed():
            break
    return booster


def grow_until_no_gain(
    fits: list[tuple[dict[str, Any], Any, Any]], most: int, patience: int
) -> tuple[list[Any], int]:
    """A booster for each of these parameters, rows and scored rows; and the best count of rounds.

    They grow side by side, until `patience` rounds gain next to nothing on the scored rows.
    """
    import lightgbm

    boosters = [lightgbm.Booster(params, train).add_valid(test, "") for params, train, test in fits]
    losses: list[float] = []
    while len(losses) < most:
        for booster in boosters:
            booster.update()
        losses.append(sum(booster.eval_valid()[0][2] for booster in boosters))
        before = min(losses[:-patience], default=np.inf)
        if deadline.passed() or not before - min(losses[-patience:]) > _WORTH * abs(losses[-1]):
            break
    return boosters, int(np.argmin(losses)) + 1


def binned(blocks: Generator[Block], rows: int, like: Any) -> Any:
    """A data set of these rows, in the bins of the one that it is `like`. It keeps no inputs."""
    import lightgbm

    others: list[list[Any]] = [[], [], []]

    class Rows(lightgbm.Sequence):
        """Given bins, LightGBM asks for the rows once, in order."""

        waiting = np.zeros((0, like.num_feature()))

        def __len__(self) -> int:
            return rows

        def __getitem__(self, wanted: Any) -> Floats:
            while len(self.waiting) < (count := wanted.stop - wanted.start):
                inputs, *rest = next(blocks)
                self.waiting = np.vstack([self.waiting, inputs])
                for kept, values in zip(others, rest, strict=True):
                    kept += [] if values is None else [np.asarray(values, np.float32)]
            found, self.waiting = self.waiting[:count], self.waiting[count:]
            return found

    data = lightgbm.Dataset(
        Rows(), reference=like, categorical_feature=like.categorical_feature, params=like.params
    )
    release_memory()
    with closing(blocks):  # a pass left open would keep its threads
        data.construct()
    for name, kept in zip(("label", "weight", "init_score"), others, strict=True):
        if kept and not (name == "weight" and all(np.all(each == 1) for each in kept)):
            data.set_field(name, np.concatenate(kept).ravel("F"))
        kept.clear()
    release_memory()
    return data
