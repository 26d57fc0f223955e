"""What the report shows of a policy at work: aggregates only, so a model file can hold them."""

from minrisk.policy.insights.bins import Bins
from minrisk.policy.insights.gathering import Insights, gather
from minrisk.policy.insights.importance import Importance
from minrisk.policy.insights.sensitivity import Sensitivity
from minrisk.policy.insights.tallies import Comparison, Coverage, Crosstab

__all__ = [
    "Bins",
    "Comparison",
    "Coverage",
    "Crosstab",
    "Importance",
    "Insights",
    "Sensitivity",
    "gather",
]
