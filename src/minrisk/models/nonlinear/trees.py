"""LightGBM's trees, held as its text format."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.models.base import AllowsMissing
from minrisk.models.nonlinear.validated import TrainingSet, Validated, steady
from minrisk.statistics import Scaling


@dataclass(frozen=True)
class Trees:
    text: str

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def __call__(self, X: Floats) -> Floats:
        # A forest's raw score is its trees' sum, where its prediction is their mean.
        if "\naverage_output\n" in self.text[:1000]:
            return self._booster.predict(X, num_threads=1)[:, None]
        return raw_scores(self._booster, X)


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

    def _inputs(self, X: Floats) -> Floats:
        inputs = steady(np.clip(self.scaling_.standardise(X), -1e30, 1e30))
        inputs[:, self._categories()] = X[:, self._categories()]
        return inputs
