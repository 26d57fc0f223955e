"""LightGBM's trees, held as its text format."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Mask, clipped
from minrisk.models.base import AllowsMissing
from minrisk.models.derived import derived_from
from minrisk.models.nonlinear.leaves import Leaves
from minrisk.models.nonlinear.validated import STEPS, TrainingSet, Validated
from minrisk.statistics import Scaling

_LEAST, _MOST = np.array(-1e30 * STEPS), np.array(1e30 * STEPS)
_FEW = 32  # rows, which are not worth a call of LightGBM, still less its import


@dataclass(frozen=True)
class Trees:
    text: str

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    @cached_property
    def leaves(self) -> Leaves | None:
        return Leaves.of(self.text)

    @cached_property
    def _averaged(self) -> int:
        """A forest's number of trees, since its score is their mean; 0 for boosted trees."""
        return self.text.count("\nTree=") * ("\naverage_output\n" in self.text[:1000])

    def __getstate__(self) -> dict[str, str]:
        return {"text": self.text}

    def __call__(self, X: Floats) -> Floats:
        if 0 < len(X) <= _FEW and (leaves := self.leaves):
            sums = leaves(X)
        else:
            sums = raw_scores(self._booster, X)
        return sums / self._averaged if self._averaged else sums


def raw_scores(booster: Any, X: Floats, rounds: int | None = None) -> Floats:
    scores = booster.predict(X, raw_score=True, num_iteration=rounds, num_threads=1)
    return np.reshape(scores, (len(X), -1))


def settings(seed: int, rows: int, **chosen: Any) -> dict[str, Any]:
    """Return LightGBM's parameters. One thread gives the same trees on any machine."""
    return {
        "seed": seed % 2**31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
        "feature_pre_filter": False,
        "min_data_in_bin": 1,
        "min_data_per_group": int(np.clip(rows // 100, 5, 100)),
        **chosen,
    }


class TreeModel(Validated, AllowsMissing):
    """Takes missing cells, and categories as codes 0, 1, 2, ... in `categorical_features`."""

    categorical_features: ArrayLike | None

    def _categories(self) -> list[int]:
        if self.categorical_features is None or not np.size(self.categorical_features):
            return []
        return np.arange(self.n_features_in_)[np.asarray(self.categorical_features)].tolist()

    def _dataset(self, sample: TrainingSet, labels: Floats, params: dict[str, Any]) -> Any:
        import lightgbm

        self.scaling_ = Scaling.of(sample.X, sample.weights)
        return lightgbm.Dataset(
            self._inputs(sample.X),
            labels,
            weight=sample.weights / sample.weights.mean(),
            categorical_feature=self._categories(),
            params=params,
            free_raw_data=False,
        )

    @derived_from("scaling_")
    def _is_category(self) -> Mask:
        return np.isin(np.arange(self.n_features_in_), self._categories())[None]

    @derived_from("scaling_")
    def _in_steps(self) -> tuple[Floats, Floats]:
        """The centres, and the scales in the steps of `steady`. A category's code is left alone."""
        centre, scale, codes = self.scaling_.centre, self.scaling_.scale, self._is_category
        return np.where(codes, 0, centre), np.where(codes, 1, scale) / STEPS

    def _inputs(self, X: Floats) -> Floats:
        centre, step = self._in_steps
        return np.rint(clipped((X - centre) / step, _LEAST, _MOST)) / STEPS

    def _on_rows(self, trees: Trees) -> Leaves | None:
        """The leaves for rows as they come: each threshold is taken back through `_inputs`."""
        centre, step = (each[0] for each in self._in_steps)
        numbers = np.flatnonzero(~self._is_category[0]).tolist()

        def edges(j: int, thresholds: Floats) -> Floats:
            within = np.clip(thresholds, -2e30, 2e30)
            return centre[j] + step[j] * (np.floor(within * STEPS) + 0.5)

        return trees.leaves and trees.leaves.moved(numbers, edges)
