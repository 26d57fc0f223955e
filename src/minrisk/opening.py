"""Opening a model file of any kind."""

import os
from typing import Any

import numpy as np

from minrisk import policy, storage
from minrisk.errors import InputError, listing
from minrisk.passes import one_thread
from minrisk.policy.cases import Inputs
from minrisk.structure.base import Structure
from minrisk.tables import Table, read_table


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file: a policy, a clustering, a reduction, a bandit or a tabular policy."""
    model = _open(path)
    try:
        _try_out(model)
    except InputError:
        pass  # about the made-up row or the costs; real use says the same if it is the model's
    except Exception as error:
        cause = listing([f"{type(error).__name__}: {error}"])
        raise InputError(f"the model file {os.fspath(path)!r} is damaged: {cause}") from error
    return model


def _try_out(model: Any) -> None:
    """A checksum can be made afresh, so only use shows that a file's parts still fit together."""
    with np.errstate(all="ignore"), one_thread():
        repr(model)
        if isinstance(model, policy.Policy):
            inputs = Inputs.of(_blank_row(*model.encoder.inputs, model.target.name), model.encoder)
            loss = model.target.settle(model.loss)
            model.predictor.act(inputs, loss, dict.fromkeys(loss.columns, np.ones(1)))
        elif isinstance(model, Structure):
            model.decided(_blank_row(*model.columns), notes=False)


def _blank_row(*names: str) -> Table:
    return read_table(dict.fromkeys(names, (np.nan,)))


def _open(path: str | os.PathLike[str]) -> Any:
    try:
        return policy.load(path)
    except InputError as error:
        if not isinstance(error.__cause__, KeyError):  # a type that the lower layers don't know
            raise
    from minrisk.sequential.stored import sequential_types

    return storage.load(path, sequential_types())


def load_fitted(path: str | os.PathLike[str], use: str) -> Any:
    return as_fitted(load(path), path, use)


def as_fitted(model: Any, path: str | os.PathLike[str], use: str) -> Any:
    """Refuse a bandit for a `use` that needs a model fitted to a table."""
    if not isinstance(model, policy.Policy | Structure):
        raise InputError(
            f"{use} needs a model fitted to a table, and {os.fspath(path)!r} holds one that "
            f"learns by acting ({type(model).__name__}); use it from Python, with minrisk.load"
        )
    return model
