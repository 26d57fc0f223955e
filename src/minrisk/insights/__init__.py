"""What the report shows of a policy at work: aggregates only, so a model file can hold them."""

from minrisk.insights.bins import Bins
from minrisk.insights.decided_rows import DecidedRows
from minrisk.insights.gains import Gainers, Gains
from minrisk.insights.gathering import Insights, gather
from minrisk.insights.importance import Importance
from minrisk.insights.sensitivity import Sensitivity
from minrisk.insights.tallies import Comparison, Coverage, Crosstab

__all__ = [
    "Bins",
    "Comparison",
    "Coverage",
    "Crosstab",
    "DecidedRows",
    "Gainers",
    "Gains",
    "Importance",
    "Insights",
    "Sensitivity",
    "gather",
]
