"""`adopt`: decisions and a certificate for a model that was fitted elsewhere."""

from collections.abc import Sequence
from typing import Any

from minrisk.errors import InputError
from minrisk.losses import LossLike
from minrisk.policy.fitting import fit
from minrisk.policy.policy import Policy
from minrisk.tables import open_table

_GLANCE = 10_000  # rows, to see how the target spells its classes


def adopt(
    estimator: Any,
    data: Any,
    target: str,
    loss: LossLike | None = None,
    *,
    holdout: float = 0.75,
    classes: Sequence[Any] | None = None,
    **options: Any,
) -> Policy:
    """Give decisions and a certificate to a fitted scikit-learn estimator, or to a booster.

    `data` must be rows that it has never seen. The estimator is not changed. The rows not held
    back set the cap and a regressor's errors, and recalibrate its answers if that helps. Where it
    learned the codes 0, 1, ..., as LightGBM's and XGBoost's boosters do, `classes` are the target's
    labels in that order. Other options are those of `fit`.
    """
    from sklearn.exceptions import NotFittedError
    from sklearn.frozen import FrozenEstimator
    from sklearn.utils.validation import check_is_fitted

    from minrisk.training.boosters import TrainedBooster, as_estimator
    from minrisk.training.class_codes import labels_of_codes

    if options.get("scores"):
        raise InputError("give scores to `fit`, or a model to `adopt`, not both")
    name, estimator = type(estimator).__name__, as_estimator(estimator, options.get("task"))
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        raise InputError(
            "adopt takes a fitted estimator; pass others to fit as candidates"
        ) from None
    frozen, classifies = FrozenEstimator(estimator), hasattr(estimator, "classes_")
    if classes is not None or (classifies and isinstance(estimator, TrainedBooster)):
        data = open_table(data)
        found = list(data.head(_GLANCE).labels(str(target)).values)
        frozen.classes_ = labels_of_codes(estimator, classes, found)
    options.setdefault("task", "classification" if classifies else "regression")
    return fit(
        data, target, loss, holdout=holdout, candidates={name: frozen}, model=name, **options
    )
