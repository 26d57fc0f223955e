"""What a user's estimator, and the parts inside it, show of the columns that it expects."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from minrisk.tables import Schema, Table, read_table
from minrisk.tables.values import categories

_ENCODERS = OneHotEncoder, OrdinalEncoder, TargetEncoder


def parts(value: Any, first_steps: bool = False) -> Iterator[Any]:
    """The estimator and all inside it. `first_steps` leaves out those that get another's output."""
    if isinstance(value, BaseEstimator):
        yield value
        value = _steps(value)[:1] if first_steps and isinstance(value, Pipeline) else vars(value)
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from parts(each, first_steps)


def _steps(pipeline: Pipeline) -> list[Any]:
    """Its steps, less any that leave the kind of each column as it is."""
    return [s for _, s in pipeline.steps if not isinstance(s, str | SimpleImputer | None)]


def was_fitted(estimator: Any) -> bool:
    """Whether any part of it was fitted elsewhere, on rows that can't be checked."""
    return any(isinstance(part, FrozenEstimator) for part in parts(estimator))


def weighs_classes(estimator: Any) -> bool:
    """Whether its probabilities are for other shares of the classes than its rows had."""
    every = list(parts(estimator))
    return not any(isinstance(part, CalibratedClassifierCV) for part in every) and any(
        own.get("class_weight")
        or own.get("is_unbalance")
        or own.get("scale_pos_weight") not in (None, 1)
        for own in map(vars, every)
    )


def reads_columns(estimator: Any) -> bool:
    """Whether it takes the user's columns as they are: it is fitted, or it asks for them."""
    first = parts(estimator, first_steps=True)
    own = (FrozenEstimator, ColumnTransformer, *_ENCODERS)
    return any(isinstance(p, own) or _is_vectorizer(p) or _needs_frame(p) for p in first) or any(
        callable(columns) or np.asarray(columns).dtype.kind in "UO"
        for part in parts(estimator)
        if isinstance(part, ColumnTransformer)
        for _, _, columns in part.transformers
    )


def _is_vectorizer(part: Any) -> bool:
    return "analyzer" in vars(part)


def _needs_frame(part: Any) -> bool:
    """Whether it is a step in the user's own code that fails on a bare array."""
    stock = type(part).__module__.startswith(("sklearn.", "minrisk."))
    if not hasattr(part, "fit_transform") or (stock and not isinstance(part, FunctionTransformer)):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            clone(part).fit_transform(np.random.default_rng(0).random((20, 200)), np.arange(20) % 2)
    except Exception as error:
        return isinstance(error, LookupError | AttributeError | TypeError)
    return False


def takes_one_text(estimator: Any) -> bool:
    """Whether it takes a list of texts, and no table."""
    first = list(parts(estimator, first_steps=True))
    return any(map(_is_vectorizer, first)) and not any(
        isinstance(part, ColumnTransformer) for part in first
    )


def text_columns(estimator: Any, schema: Schema) -> set[str]:
    """The columns that may go to a vectorizer, which takes no missing cell."""
    every = list(parts(estimator))
    if not any(map(_is_vectorizer, every)):
        return set()
    steps = [step for p in every if isinstance(p, ColumnTransformer) for step in p.transformers]
    named = {name for _, step, name in steps if isinstance(name, str) and takes_one_text(step)}
    return named or {name for name, kind in schema.kinds.items() if kind in ("identifier", "text")}


def names_read(estimator: Any, names: list[str]) -> list[str]:
    """The columns that it was fitted on, as `names` spells them. LightGBM stores a space as _."""
    spelt = {name.replace(" ", "_"): name for name in names} | {name: name for name in names}
    return [spelt.get(name, name) for name in getattr(estimator, "feature_names_in_", names)]


def needs_pandas(estimator: Any) -> bool:
    """Whether it was fitted on pandas categories. LightGBM misreads any others without a word."""
    return any(_booster(part) and _booster(part).pandas_categorical for part in parts(estimator))


def _booster(part: Any) -> Any:
    return part.booster_ if vars(part).get("_Booster") else None


def encoded_levels(estimator: Any, names: list[str]) -> dict[str, list[Any]]:
    """The values that its encoders saw in each column, which show the column's type."""
    found: dict[str, list[Any]] = {}
    for part in parts(estimator, first_steps=True):
        # After an imputer, an encoder no longer knows the names.
        encoder = next(iter(_steps(part)), None) if isinstance(part, Pipeline) else part
        own = getattr(part, "feature_names_in_", names if part is estimator else [])
        levels = getattr(encoder, "categories_", []) if isinstance(encoder, _ENCODERS) else []
        if len(levels) == len(own):
            found |= {name: each.tolist() for name, each in zip(own, levels, strict=True)}
    return found


def boosted_levels(estimator: Any, table: Table, names: list[str]) -> dict[str, list[Any]] | None:
    """The columns that LightGBM had as pandas categories, with their levels; None for no LightGBM.

    It keeps the levels in order, but not which columns they belong to.
    """
    for booster in filter(None, map(_booster, parts(estimator, first_steps=True))):
        if booster.num_feature() != len(names):
            continue
        if not (levels := booster.pandas_categorical):
            return {}
        infos = booster.dump_model(num_iteration=1)["feature_infos"]
        signs = [
            [
                _likeness(table, table.find(name), each, infos.get(feature, {}))
                for name, feature in zip(names, booster.feature_name(), strict=True)
            ]
            for each in levels
        ]
        places = sorted(linear_sum_assignment(signs, maximize=True)[1])
        return {names[place]: each for place, each in zip(places, levels, strict=True)}
    return None


def _likeness(table: Table, name: str, levels: list[Any], info: dict[str, Any]) -> float:
    """How much a column looks like the one with these levels, of which the trees saw codes."""
    keys, codes = categories(table, name)
    known = set(categories(read_table({name: levels}), name)[0])
    share = float(np.array([key in known for key in keys])[codes].mean())
    coded = info.get("min_value", 0) <= 0 and info.get("max_value", 0) < len(levels)
    return share + coded + 3 * bool(info.get("values")) + (name in table.source.categorical) / 2
