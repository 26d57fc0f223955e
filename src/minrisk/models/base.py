"""What the estimators share: input checks, and predictions read off a distribution."""

from abc import ABC, abstractmethod
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Categorical, Distribution
from minrisk.errors import InputError
from minrisk.models.sklearn_bases import LazySklearnBases

if TYPE_CHECKING:
    from sklearn.utils import Tags


def _sound(values: Any, dimensions: int, missing: bool = False) -> TypeGuard[Floats]:
    """Finite floats need none of scikit-learn's checks, which take longer than a linear fit."""
    if type(values) is not np.ndarray or values.dtype != np.float64 or values.ndim != dimensions:
        return False
    if missing:
        return bool(values.size) and not np.count_nonzero(np.isinf(values))
    return 0 < values.size == np.count_nonzero(np.isfinite(values))


def checked_weights(sample_weight: ArrayLike, rows: int) -> Floats:
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape} for {rows} rows")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise InputError("every sample_weight must be finite and not below 0")
    if not weights.any():
        raise InputError("every sample weight is zero")
    return weights


class Estimator(LazySklearnBases):
    _takes_missing: ClassVar[bool] = False

    def __init__(self) -> None:
        """It has no parameters."""

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_missing
        return tags

    def _finite(self) -> bool | str:
        return "allow-nan" if self._takes_missing else True

    def _rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, reset: bool = True
    ) -> tuple[Floats, Array, Floats]:
        """Checked inputs, targets and weights, without the rows of weight 0."""
        from sklearn.utils import get_tags
        from sklearn.utils.validation import validate_data

        if reset and _sound(X, 2) and _sound(y, 1) and len(X) == len(y):
            self.__dict__.pop("feature_names_in_", None)
            inputs, targets, self.n_features_in_ = X, y, X.shape[1]
        else:
            inputs, targets = validate_data(
                self,
                X,
                y,
                reset=reset,
                dtype=np.float64,
                ensure_all_finite=self._finite(),
                multi_output=get_tags(self).target_tags.multi_output,
                y_numeric=isinstance(self, Regressor),
            )
        if isinstance(self, Regressor):
            targets = np.asarray(targets, dtype=float)
        if sample_weight is None:
            return inputs, targets, np.ones(len(inputs))
        weights = checked_weights(sample_weight, len(inputs))
        kept = weights > 0
        if kept.all():
            inputs = inputs.view()
            inputs.flags.writeable = False  # it is the caller's, and too large to copy lightly
            return inputs, targets.copy(), weights.copy()
        return inputs[kept], targets[kept], weights[kept]

    def _new_rows(self, X: ArrayLike) -> Floats:
        width = (
            None if hasattr(self, "feature_names_in_") else getattr(self, "n_features_in_", None)
        )
        if _sound(X, 2, self._takes_missing) and X.shape[1] == width:
            return X
        return copy(self)._validated(X)

    def _validated(self, X: ArrayLike) -> Floats:
        from sklearn.utils.validation import check_is_fitted, validate_data

        check_is_fitted(self)
        return validate_data(
            self, X, reset=False, dtype=np.float64, ensure_all_finite=self._finite()
        )


class Unsupervised(Estimator):
    def _rows(
        self, X: ArrayLike, y: object, sample_weight: ArrayLike | None, reset: bool = True
    ) -> tuple[Floats, Array, Floats]:
        from sklearn.utils import check_array

        count = len(check_array(X, ensure_all_finite=False, estimator=self))
        return super()._rows(X, np.zeros(count), sample_weight, reset)


class AllowsMissing(Estimator):
    """An estimator that takes NaN in X as a missing cell."""

    _takes_missing = True


class Classifier(Estimator):
    _mixins = ("ClassifierMixin",)

    def _labelled(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Ints, Floats]:
        """Like `_rows`, with each target as its place in `classes_`, which this sets."""
        inputs, targets, weights = self._rows(X, y, sample_weight)
        return inputs, self._classify(targets), weights

    def _classify(self, targets: Array) -> Ints:
        from sklearn.utils.multiclass import check_classification_targets

        check_classification_targets(targets)
        self.classes_, codes = np.unique(targets, return_inverse=True)
        return codes


class ProbabilisticClassifier(Classifier, ABC):
    @abstractmethod
    def _logits(self, X: Floats) -> Floats:
        """The log probability of each class, up to a constant for each row."""

    def logits(self, X: Floats) -> Floats:
        """`_logits`, for a caller whose rows are an encoder's and so need no checks."""
        return self._logits(X)

    def predict_dist(self, X: ArrayLike) -> Categorical:
        return Categorical.from_logits(self._logits(self._new_rows(X)), self.classes_)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        return self.predict_dist(X).log_probabilities

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self.predict_dist(X).probabilities

    def predict(self, X: ArrayLike) -> Array:
        best = np.argmax(self.predict_log_proba(X), axis=1)
        return self.classes_[best]


class Regressor(Estimator):
    _mixins = ("RegressorMixin",)


class ProbabilisticRegressor(Regressor, ABC):
    @abstractmethod
    def _dist(self, X: Floats) -> Distribution: ...

    def predict_dist(self, X: ArrayLike) -> Distribution:
        return self._dist(self._new_rows(X))

    def predict(self, X: ArrayLike) -> Any:
        return np.array(self.predict_dist(X).mean())


class CountRegressor(ProbabilisticRegressor):
    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
