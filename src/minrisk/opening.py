"""Opening a model file of any kind."""

import os
from typing import Any

from minrisk import policy, storage
from minrisk.errors import InputError
from minrisk.structure.base import Structure


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file: a policy, a clustering, a reduction, a bandit or a tabular policy."""
    try:
        return policy.load(path)
    except InputError as error:
        if not isinstance(error.__cause__, KeyError):  # a type that the lower layers don't know
            raise
    from minrisk.sequential.stored import sequential_types

    return storage.load(path, sequential_types())


def load_fitted(path: str | os.PathLike[str], use: str) -> Any:
    """Refuse a bandit for a `use` that needs a model fitted to a table."""
    model = load(path)
    if not isinstance(model, policy.Policy | Structure):
        raise InputError(
            f"{use} needs a model fitted to a table, and {os.fspath(path)!r} holds one that "
            f"learns by acting ({type(model).__name__}); use it from Python, with minrisk.load"
        )
    return model
