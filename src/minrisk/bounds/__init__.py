"""Finite-sample bounds on an expected loss, from the losses seen and their possible range."""

from minrisk.bounds.alarm import Bets
from minrisk.bounds.histogram import LossHistogram
from minrisk.bounds.mean import lower_bound, stream_upper_bound, upper_bound
from minrisk.bounds.planning import (
    binomial_margin,
    binomial_rows,
    hoeffding_margin,
    hoeffding_probability,
    hoeffding_rows,
    rows_to_prove,
)
from minrisk.bounds.rules import BestRule, Lead, best_rule

__all__ = [
    "BestRule",
    "Bets",
    "Lead",
    "LossHistogram",
    "best_rule",
    "binomial_margin",
    "binomial_rows",
    "hoeffding_margin",
    "hoeffding_probability",
    "hoeffding_rows",
    "lower_bound",
    "rows_to_prove",
    "stream_upper_bound",
    "upper_bound",
]
