"""How an audit's rows hang together, and bounds on its rules that respect that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.bounds import best_rule
from minrisk.bounds.rules import BestRule
from minrisk.certify.segment_bounds import fewest, segment_bounds, tallies
from minrisk.certify.segments import Segment, segments_of
from minrisk.certify.summaries import UnitTotals
from minrisk.splits.design import SamplingDesign
from minrisk.splits.marks import mark_columns
from minrisk.splits.search import find_dependence, findings, readable
from minrisk.splits.units import Units
from minrisk.tables import Column, Encoder, Table, infer_schema
from minrisk.tables.inputs import Inputs
from minrisk.training.data import LabelledData
from minrisk.training.target import Target

_MOST_RULES = 10


def audit_design(
    design: SamplingDesign, data: LabelledData, target: Target, decisions: list[str], costs: Floats
) -> tuple[SamplingDesign, list[str]]:
    """The search that `fit` makes, for what predicts the outcome or the best rules' costs."""
    table = data.table
    if not (design.find_groups or design.find_time) or len(table) < 20:
        return design, []
    taken = {target.name, *decisions, *design.groups, *mark_columns(table)}
    columns = readable(table, [name for name in table.names if name not in taken])
    usable = [column.name for column in columns if column.kind != "identifier"]
    encoder = Encoder.fit(table, infer_schema(table, usable))
    # The decisions help to tell rows apart, but are neither IDs nor an individual's traits.
    identity = (*encoder.columns, *(Column(name, "category") for name in (*decisions, target.name)))
    if target.has_classes:
        codes = table.labels(target.name).codes
        outcomes = (codes[:, None] == np.argsort(-np.bincount(codes))[:10]).astype(float)
    else:
        outcomes = data.outcomes[:, None]
    best = costs[:, np.argsort(-costs.mean(axis=0), kind="stable")[-_MOST_RULES:]]
    inputs, measures = Inputs.of(table, encoder), np.hstack([outcomes, best])
    found = find_dependence(design, inputs, measures, identity, passed_over=taken)
    found = replace(found, role="declared")  # no model is at hand that could know a group
    return found, findings(design, found)


def audit_segments(
    table: Table,
    by: str,
    costs: Floats,
    ends: tuple[float, float],
    taken: Array,
    actions: Sequence[Any],
    units: Units,
    alpha: float,
) -> tuple[Segment, ...]:
    """One rule's figures for each value of `by`, with each group as one observation."""

    def summarise(values: Floats, low: float, high: float, covered: Mask, _: Any) -> UnitTotals:
        own = units.take(covered)
        return UnitTotals.of(values[covered], low, high, own, float(units.totals().max()))

    found = tallies(table, by, costs, ends, taken, actions, summarise, None)
    return segments_of(
        segment_bounds(found, actions, "all", alpha, fewest(units.count < len(costs)))
    )


def best_over_units(
    costs: Floats, units: Units, low: float, high: float, confidence: float, tried: int
) -> BestRule:
    """`best_rule`, with each group as one observation. The figures are still per row."""
    found = best_rule(costs, low, high, confidence, tried)
    if units.count == found.rows:
        return found
    alpha, largest = (1 - found.confidence) / found.candidates, float(units.totals().max())
    rules = [UnitTotals.of(rule, low, high, units, largest) for rule in costs.T]
    uppers, hoeffding = (
        np.array([rule.upper(1 - alpha, method) for rule in rules])
        for method in ("gaffke", "hoeffding")
    )
    if (lead := found.lead) is not None:
        saved, level = (
            costs[:, lead.runner_up] - costs[:, found.best],
            1 - alpha / (found.candidates - 1),
        )
        most, least = (
            sign * UnitTotals.of(sign * saved, low - high, high - low, units, largest).upper(level)
            for sign in (1, -1)
        )
        lead = replace(lead, lower=least + 0.0, upper=most)
    gap = float(np.max(hoeffding - found.estimates))
    return replace(found, uppers=uppers, hoeffding_uppers=hoeffding, hoeffding_gap=gap, lead=lead)
