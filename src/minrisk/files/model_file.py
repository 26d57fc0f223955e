"""Saving and opening a model file of any kind, and the private file beside a policy's."""

import logging
import os
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module, resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from minrisk import storage
from minrisk.atomic import is_stream, locked, replacing
from minrisk.errors import InputError, listing
from minrisk.passes import one_thread
from minrisk.policy.policy import Policy
from minrisk.rules import cautions
from minrisk.stopping import uninterrupted
from minrisk.tables import ReadOptions, Table
from minrisk.tables.inputs import Inputs
from minrisk.tables.source import Source

if TYPE_CHECKING:
    from minrisk.splits.fitted_rows import FittedRows

log = logging.getLogger("minrisk")

_OF_ANY_ESTIMATOR = "n_features_in_", "feature_names_in_", "classes_", "summary_"


@dataclass(frozen=True, eq=False)
class PrivateFile:
    """The `rows` that a model learned from. `model` is the digest of that model's file."""

    model: str
    rows: "FittedRows"


@cache
def declared() -> dict[str, tuple[str, str]]:
    """Each type's module and fields, by its name."""
    modules = tomllib.loads(resources.files(__package__).joinpath("schema.toml").read_text())
    return {name: (home, own[name]) for home, own in modules.items() for name in own}


def schema(name: str) -> storage.Record | None:
    if name not in declared():
        return None
    home, fields = declared()[name]
    kind = getattr(import_module(f"minrisk.{home}"), name)
    return storage.Record(kind, (*fields.split(), *_OF_ANY_ESTIMATOR * (home == "models")))


def _migrations(version: int) -> storage.Migrations:
    """Versions 3 to 5 only added types, and fields that have defaults."""
    if version > 1:
        return {}
    from minrisk.files.version1 import MIGRATIONS

    return MIGRATIONS


def save(path: str | os.PathLike[str], content: object) -> None:
    """Write anything but a policy, whole or not at all."""
    storage.save(path, content, schema)


def read(path: str | os.PathLike[str]) -> Any:
    """What a file holds, as it stands."""
    return storage.load(path, schema, _migrations)[0]


def private_path(path: str | os.PathLike[str]) -> Path:
    return Path(f"{os.fspath(path)}.private")


def save_policy(path: str | os.PathLike[str], policy: Policy, fingerprints: bool) -> None:
    """Write the model file and its private file. Neither replaces another until both are whole."""
    from minrisk.training.sklearn_adapter import SklearnAdapter

    members = [pair for model in policy.decider.models for pair in model.predictor.members.items()]
    if own := {name for name, member in members if isinstance(member.estimator, SklearnAdapter)}:
        raise InputError(
            f"a model file is plain data, and can't store {listing(sorted(own))}, your own; "
            "fit without it, or keep this policy with pickle or joblib"
        )
    if (loss := policy.loss) is not None and not _is_declared(type(loss)):
        if not type(loss).__module__.startswith("minrisk."):
            raise InputError(
                f"a model file is plain data, and can't store your loss {type(loss).__name__}; "
                "save with loss=False and pass loss= when you use the file, or keep this policy "
                "with pickle"
            )
        log.warning("a model file can't hold %s; pass loss= when you use the file", loss)
        policy = replace(policy, loss=None)
    rows, private = (
        policy.seen if fingerprints and not is_stream(path) else None,
        private_path(path),
    )
    for each in (path, private):
        storage.check_replaceable(each)
    model = storage.Archive(replace(policy, private=None), schema)
    with locked(path), ExitStack() as files:
        if rows is not None:
            stream = files.enter_context(replacing(private, 0o600))
            storage.Archive(PrivateFile(model.digest, rows), schema).write(stream, compress=False)
            stream.flush()
        model.write(files.enter_context(replacing(path)))
        with uninterrupted():  # or a model could be left with another's private file
            files.close()
            if rows is None:
                private.unlink(missing_ok=True)  # it belonged to the model that was replaced


def _is_declared(kind: type) -> bool:
    return (record := schema(kind.__name__)) is not None and record.kind is kind


def _fitted_rows(path: Path, model: str) -> "FittedRows | None":
    if not path.is_file():
        return None
    if isinstance(found := read(path), PrivateFile) and found.model == model:
        return found.rows
    log.warning("%r belongs to another model, and is not used", str(path))
    return None


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file: a policy, a clustering, a reduction, a bandit or a tabular policy."""
    model, digest = storage.load(path, schema, _migrations)
    if not hasattr(model, "save"):
        raise InputError(f"{os.fspath(path)!r} holds no model; it may be a private file or a watch")
    if isinstance(model, Policy) and model.private is None:
        # It can be large, and deciding doesn't need it, so it is read on first use.
        model = replace(model, private=partial(_fitted_rows, private_path(path).absolute(), digest))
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
        if isinstance(model, Policy):
            str(model.leaderboard), str(model.certificate)
            row, loss = (
                _blank_row(
                    *(n for m in model.decider.models for n in m.encoder.inputs), model.target.name
                ),
                model.target.settle(model.loss),
            )
            model.decider.knows(row)
            model.decider.promises(loss).columns  # noqa: B018
            for each in model.decider.models:
                columns = dict.fromkeys(loss.columns, np.ones(1))
                each.predictor.act(inputs := Inputs.of(row, each.encoder), loss, columns)
                if each.effects is not None:
                    actions = each.effects.logging.actions
                    each.effects.outcomes(each.predictor.predict(inputs), inputs, actions)
                list(cautions.of_amounts(each, columns))
                if each.imputer is not None:
                    each.imputer.unknown(inputs.encoded)
                    each.imputer.check(each.encoder.features)
        elif hasattr(model, "decided"):  # a clustering or a reduction
            model.decided(_blank_row(*model.columns), notes=False)


def _blank_row(*names: str) -> Table:
    """A row that is read without starting Polars' threads, which a later fork would lose."""
    blank = pl.Series([None], dtype=pl.String)
    return Table.of(Source(pl.DataFrame(dict.fromkeys(names, blank)), ReadOptions()))


def load_fitted(path: str | os.PathLike[str], use: str) -> Any:
    return as_fitted(load(path), path, use)


def as_fitted(model: Any, path: str | os.PathLike[str], use: str) -> Any:
    """Refuse a bandit for a `use` that needs a model fitted to a table."""
    if not hasattr(model, "decided"):
        raise InputError(
            f"{use} needs a model fitted to a table, and {os.fspath(path)!r} holds one that "
            f"learns by acting ({type(model).__name__}); use it from Python, with minrisk.load"
        )
    return model
