"""scikit-learn's base classes, which an estimator gets only when it is made."""

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator as _Base
else:
    _Base = object


@cache
def _with_sklearn(own: type) -> type:
    """The subclass that adds scikit-learn's base classes, or `own` if it has them all."""
    from sklearn import base

    names = [name for kind in own.__mro__ for name in vars(kind).get("_mixins", ())]
    lacking = [kind for name in names if not issubclass(own, kind := getattr(base, name))]
    same = {name: getattr(own, name) for name in ("__module__", "__qualname__", "__doc__")}
    return type(own.__name__, (own, *lacking), same | {"stands_for": own}) if lacking else own


def own_class(estimator: object) -> type:
    """The class that was called to make it."""
    return vars(type(estimator)).get("stands_for", type(estimator))


class LazySklearnBases(_Base):
    """Calling one of these classes gives an instance of it that is also a `BaseEstimator`.

    Importing scikit-learn takes longer than a program may wait for a decision. So its base classes
    are added then, and not to an estimator read from a model file, which only has to predict.
    A `copy` of that one has them.
    """

    _mixins: ClassVar[tuple[str, ...]] = ("BaseEstimator",)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        kind: type = cls
        return object.__new__(_with_sklearn(kind))

    def __reduce__(self) -> tuple[Any, ...]:
        return LazySklearnBases.__new__, (own_class(self),), self.__getstate__()
