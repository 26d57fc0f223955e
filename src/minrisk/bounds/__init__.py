"""Finite-sample bounds on an expected loss, from the losses seen and their possible range.

Each bound is one-sided, and `confidence` is at least 0.5 and below 1. Choose the method before you
look. The bounds are for a number of rows fixed in advance, but for `stream_upper_bound` and `Bets`.
In planning, a margin is a share of the loss's range.
"""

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
