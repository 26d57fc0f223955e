"""What `decide` gives: the table, with each row's decision, its beliefs and any caution."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.errors import InputError
from minrisk.losses import Loss
from minrisk.passes import one_thread
from minrisk.rules import cautions
from minrisk.rules.allocation import Allocation
from minrisk.rules.believed import Believed, as_action
from minrisk.rules.deciding import Decider, Read, blocks_of, check_gives_beliefs, in_order
from minrisk.rules.exploring import Exploration
from minrisk.rules.limits import Limits, LimitsLike
from minrisk.rules.reasons.columns import Reasons, shared_background
from minrisk.tables import Parts, Table
from minrisk.training.data import cost_columns, require_columns, uncosted, why_uncosted
from minrisk.training.scopes import RowScope
from minrisk.words import counted

log = logging.getLogger("minrisk")

_MOST_REASONS = 100
_BATCH = 20  # rows, from which a value that none has is worth a warning


@dataclass(frozen=True, eq=False)
class DecideOptions:
    """The arguments of `decide` that change some rows' decisions, or ask for their reasons."""

    fallback: Any = None
    limits: LimitsLike = ()
    by: str | None = None
    exploration: Exploration | None = None
    reasons: int = 0
    background: Table | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.reasons, Integral) or not 0 <= self.reasons <= _MOST_REASONS:
            raise InputError(
                f"reasons must be a whole number from 0 to {_MOST_REASONS}, not {self.reasons!r}"
            )

    def for_parts(self, decider: Decider, parts: Parts) -> Self:
        """With one background for the reasons of all of a table's blocks."""
        if not self.reasons or self.background is not None:
            return self
        return replace(self, background=shared_background(decider, parts))

    def batch_limits(self, decider: Decider, loss: Loss, table: Table) -> Limits:
        """The limits, once all of these options are known to suit the policy and each other."""
        limits = Limits.of(self.limits, decider.space(loss), table)
        if limits or self.exploration or self.reasons:
            check_gives_beliefs(decider.main)
        limits.check_for_batch()
        if self.by is not None and not limits:
            raise InputError("--by says within what each limit holds; give a --limit too")
        if self.exploration and limits:
            raise InputError(
                "--explore can't go with --limit, since a row's chances would then depend on the "
                "other rows' draws; make the limit a promise, with `certify --limit -o`"
            )
        if self.exploration and not limits.space.actions:
            raise InputError("--explore needs a list of actions, and these decisions are numbers")
        return limits


def decided(
    decider: Decider,
    table: Table,
    loss: Loss,
    scope: RowScope | None,
    time: str | None,
    options: DecideOptions,
) -> tuple[Table, Allocation | None]:
    """The table with its new columns, and what the limits on the batch did, if there are any."""
    require_columns(table, decider.needs(table), loss)
    limits, fallback = options.batch_limits(decider, loss, table), options.fallback
    read, (columns, blank) = decider.read(table, True, time), _costs(table, loss)
    blocks = list(blocks_of(read))
    causes = list(_cautions(decider, read, columns, blank, scope, time))
    (words, flagged), target = cautions.worded(causes, len(table)), decider.main.predictor.target
    if fallback is not None:
        fallback = as_action(fallback, loss, target)
    elif blank.any():
        first, count = table.locate(int(blank.argmax())), counted(blank.sum(), "row")
        log.warning("no decision for %s (first on %s): %s", count, first, why_uncosted(loss))
    columns = _filled(columns, blank)
    fixed, allocation = flagged & (fallback is not None), None
    with one_thread():
        each: Iterable[Believed] = (
            decider.believed(block, loss, columns)
            .with_fallback(fallback, fixed[block.rows])
            .explored(options.exploration, fixed[block.rows], block.inputs.table.places)
            for block in blocks
        )
        if limits:
            order = np.concatenate([block.rows for block in blocks])
            rows = table.take(order), (~blank | fixed)[order], fixed[order]
            each, allocation = _allocated(list(each), limits, options.by, *rows)
        parts = []
        reasons = Reasons(decider, table, options.background, None if fallback is None else scope)
        for block, own in zip(blocks, each, strict=True):
            parts.append(own.columns(target, loss, fallback))
            if options.reasons:
                free = ~fixed[block.rows] & (not limits and options.exploration is None)
                parts[-1] |= reasons.columns(block, own, options.reasons, free)
    promises = decider.promises(loss)
    for line in promises.absent_values(table) if len(table) >= _BATCH else ():
        log.warning("%s", line)
    new = {name: in_order([part[name] for part in parts], blocks) for name in parts[0]}
    if blank.any():
        for name in new:
            if name.startswith(("expected_loss", "loss_", "margin")):
                new[name][blank] = np.nan
            elif name.startswith(("next_best", "reason_")):
                new[name] = np.where(blank, np.array(None), new[name].astype(object))
        if fallback is None:
            new["decision"] = np.where(blank, np.array(None), new["decision"].astype(object))
            new |= (
                {"propensity": np.where(blank, np.nan, new["propensity"])}
                if options.exploration
                else {}
            )
    return table.extended(new | {"caution": words}, decider.main.encoder.spelled), allocation


def explained(
    decider: Decider, table: Table, loss: Loss, background: Table | None
) -> dict[str, Floats]:
    """Each input's contributions, and the base. They are NaN on a row that has no cost."""
    check_gives_beliefs(decider.main)
    require_columns(table, decider.needs(table), loss)
    blocks, (columns, blank) = list(blocks_of(decider.read(table, True))), _costs(table, loss)
    reasons, columns = Reasons(decider, table, background), _filled(columns, blank)
    with one_thread():
        parts = [reasons.contributions(b, decider.believed(b, loss, columns)) for b in blocks]
    found = {name: in_order([part[name] for part in parts], blocks) for name in parts[0]}
    return {name: np.where(blank, np.nan, values) for name, values in found.items()}


def _costs(table: Table, loss: Loss) -> tuple[dict[str, Floats], Mask]:
    """The columns that the costs read, and the rows on which they have no value."""
    blank = uncosted(loss, columns := cost_columns(table, loss), len(table))
    if blank.all():
        raise InputError(f"{table.locate(0)}: {why_uncosted(loss)}")
    return columns, blank


def _filled(columns: dict[str, Floats], blank: Mask) -> dict[str, Floats]:
    """With another row's cells in the `blank` ones, whose results are then left out."""
    return {name: np.where(blank, v[blank.argmin()], v) for name, v in columns.items()}


def _allocated(
    each: list[Believed],
    limits: Limits,
    by: str | None,
    table: Table,
    counted: Mask,
    fixed: Mask,
) -> tuple[list[Believed], Allocation]:
    from minrisk.rules.batch import allocate
    from minrisk.rules.menu import Batch

    prospects = [own.prospects for own in each if own.prospects is not None]
    codes = limits.space.coded(np.concatenate([own.actions for own in each]))
    found = allocate(Batch(prospects, codes, table, limits, counted), by, fixed)
    actions = np.split(limits.space.decoded(found.codes), np.cumsum(list(map(len, prospects))))
    return [replace(a, actions=b) for a, b in zip(each, actions, strict=False)], found


def _cautions(
    decider: Decider,
    read: list[Read],
    columns: dict[str, Floats],
    blank: Mask,
    scope: RowScope | None,
    time: str | None,
) -> Iterator[cautions.Caution]:
    for model, inputs, rows in read:
        if model is decider.pooled:
            yield "no known value in", decider.unit, rows
        for cause, column, own in cautions.of_inputs(model, inputs, time):
            yield cause, column, rows[own]
    yield from cautions.of_amounts(decider.main, columns)
    yield "its costs can't be worked out", None, np.flatnonzero(blank)
    if scope is not None:
        outside = np.flatnonzero(~scope.holds(columns) & ~blank)
        yield f"outside the certified scope, {scope}", None, outside
