"""Folding new rows into the parts of a model that are built on statistics."""

import logging
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from minrisk.certify.new_rows import NewRows
from minrisk.errors import InputError, listing
from minrisk.rules.deciding import Decider
from minrisk.splits.design import SamplingDesign
from minrisk.splits.fitted_rows import FittedRows
from minrisk.splits.row_index import RowIndex
from minrisk.tables import Table
from minrisk.tables.streaming import RowArrays, Stream
from minrisk.training.base_rate import BaseRate
from minrisk.training.members import Member
from minrisk.training.predictor import Stack
from minrisk.training.streamed import FoldReader, on_statistics, statistics
from minrisk.words import counted

log = logging.getLogger("minrisk")


def learn_more(
    decider: Decider,
    design: SamplingDesign,
    seen: FittedRows | None,
    base_rate: BaseRate | None,
    stream: Stream,
    all_new: bool,
) -> tuple[Decider, FittedRows | None, int, tuple[str, ...]]:
    """The decider and its rows after an update, the count of new rows, and the members changed."""
    model, stack = decider.main, decider.main.predictor
    members = {
        name: replace(member, estimator=copy(member.estimator))  # one from a file only predicts
        for name, member in stack.members.items()
        if on_statistics(member)
    }
    if not isinstance(stack, Stack) or not members:
        raise InputError(
            "no part of this model is built on statistics, so none can take new rows; fit it "
            "again on all the rows"
        )
    if base_rate:
        raise InputError(
            "this model corrects its table's mix of classes to a base rate, and new rows would "
            "change that mix; fit it again on all the rows"
        )
    seen = seen and seen.for_table(stream.first)
    # A pooled model learns nothing here, so a group that is new to it stays so.
    groups = () if decider.pooled else tuple(filter(stream.first.match, design.groups))
    design = SamplingDesign(groups, weight=design.weight)
    real, readings = NewRows(decider, design, design.unit, seen, all_new).survey(stream, base_rate)
    survey, facts = real.survey, real.survey.facts
    if not (rows := facts.labelled & ~readings.each[0]).any():
        raise InputError("the model has learned from all of these rows")
    index = seen.indexes[0].blank(survey.rows(facts.labelled)) if seen else None
    reader = FoldReader(stack.target, model.encoder, facts, rows, model.mean_weight)
    (count, found), keys = stream.gather(partial(_learn, reader, members, index), "learning")
    changed = {
        name: replace(members[name], estimator=own[0].fitted(members[name].estimator))
        for name, own in found.items()
        if -1 not in own
    }
    if not changed:
        raise InputError(f"{listing(members)} can't take a target of 0 or less; fit it again")
    if known := facts.labelled.sum() - count:
        log.info("left out %s that the model knew already", counted(known, "row"))
    if seen and index:
        units = None if facts.unit_keys is None else facts.unit_keys[rows]
        seen = seen.after(index.holding(keys.joined(), facts.present, rows), units)
    model = replace(model, predictor=replace(stack, members=stack.members | changed))
    return replace(decider, main=model), seen, count, tuple(changed)


def _learn(
    reader: FoldReader, members: dict[str, Member], index: RowIndex | None, table: Table
) -> tuple[Any, Any]:
    target, labelled = reader.target, reader.facts.labelled[table.places]
    if target.has_classes:
        fault = f"is not one of the model's classes, {listing(target.classes)}; fit it again"
        unknown = labelled & (target.codes(target.outcomes(table)[0]) < 0)
        table.refuse(table.find(target.name), unknown, fault)
    return statistics(reader, members, table), index and RowArrays.of(index.read(table, labelled))
