"""scikit-learn's X and y as a table."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
from sklearn.utils import check_array

from minrisk.tables import Table, read_table


def is_frame(X: Any) -> bool:
    return isinstance(nw.from_native(X, pass_through=True), nw.DataFrame)


def checked(X: Any, estimator: Any = None, fewest: int = 1) -> Any:
    """A dataframe as it is, and anything else as an array, which may have text and gaps."""
    if is_frame(X):
        return X
    return check_array(
        X, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest, estimator=estimator
    )


def as_table(X: Any, names: Sequence[str] | None = None) -> Table:
    """Of a `checked` X. An array's columns get these `names`, or x0, x1 and so on."""
    if is_frame(X):
        table = read_table(X)
        if names is None or table.names[: len(names)] == list(names):
            return table
        return read_table(dict(zip(names, table.source.frame, strict=False)))
    names = [f"x{k}" for k in range(X.shape[1])] if names is None else names
    return read_table(dict(zip(names, X.T, strict=True)))


def name_of(y: Any) -> str | None:
    """The target's name, if it came as a named series."""
    return name if isinstance(name := getattr(y, "name", None), str) and name else None
