"""How an audit's rows hang together, and bounds on its rules that respect that."""

from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.bounds import best_rule
from minrisk.bounds.rules import BestRule
from minrisk.errors import listing
from minrisk.policy.cases import Cases, Inputs
from minrisk.policy.certificates.ratio import Evidence
from minrisk.policy.dependence.search import readable, search
from minrisk.policy.layout import Layout, Units
from minrisk.policy.ledgers.marks import mark_columns
from minrisk.policy.target import Target
from minrisk.tables import Column, Encoder, infer_schema

_MOST_RULES = 10


def sample_layout(
    layout: Layout, cases: Cases, target: Target, decisions: list[str], costs: Floats
) -> tuple[Layout, list[str]]:
    """The search that `fit` makes, for what predicts the outcome or the best rules' costs."""
    table = cases.table
    if layout.independent or len(table) < 20:
        return layout, []
    taken = {target.name, *decisions, *layout.groups, *mark_columns(table)}
    columns = readable(table, [name for name in table.names if name not in taken])
    usable = [column.name for column in columns if column.kind != "identifier"]
    encoder = Encoder.fit(table, infer_schema(table, usable))
    # The decisions help to tell rows apart, but are neither IDs nor an individual's traits.
    identity = (*encoder.columns, *(Column(name, "category") for name in (*decisions, target.name)))
    if target.has_classes:
        codes = table.labels(target.name).codes
        outcomes = (codes[:, None] == np.argsort(-np.bincount(codes))[:10]).astype(float)
    else:
        outcomes = cases.outcomes[:, None]
    best = costs[:, np.argsort(-costs.mean(axis=0), kind="stable")[-_MOST_RULES:]]
    found, notes = search(
        layout, Inputs.of(table, encoder), np.hstack([outcomes, best]), identity, columns
    )
    if found.time:
        notes.append(f"the data drift along {listing([found.time.name])}, so nothing is certified")
    return found, notes


def best_over_units(
    costs: Floats, units: Units, low: float, high: float, confidence: float, tried: int
) -> BestRule:
    """`best_rule`, with each group as one observation. The figures are still per row."""
    found = best_rule(costs, low, high, confidence, tried)
    if units.count == found.rows:
        return found
    alpha, largest = (1 - found.confidence) / found.candidates, float(units.totals().max())
    rules = [Evidence.of(rule, units, largest) for rule in costs.T]
    uppers, hoeffding = (
        np.array([rule.upper(low, high, 1 - alpha, method) for rule in rules])
        for method in ("gaffke", "hoeffding")
    )
    if (lead := found.lead) is not None:
        saved = Evidence.of(costs[:, lead.runner_up] - costs[:, found.best], units, largest)
        limits = low - high, high - low, 1 - alpha / (found.candidates - 1)
        lead = replace(lead, lower=saved.lower(*limits), upper=saved.upper(*limits))
    gap = float(np.max(hoeffding - found.estimates))
    return replace(found, uppers=uppers, hoeffding_uppers=hoeffding, hoeffding_gap=gap, lead=lead)
