"""Plots and pages, from finished results."""

from minrisk.report.document import framed_page, page, write_page
from minrisk.report.gains import plot_gain, plot_who_gains
from minrisk.report.limits import plot_limit, plot_segments
from minrisk.report.plots import (
    plot_calibration,
    plot_cost_shift,
    plot_costs,
    plot_decision_shift,
    plot_importance,
    plot_leaderboard,
    plot_outcomes,
    plot_saving,
)

__all__ = [
    "framed_page",
    "page",
    "plot_calibration",
    "plot_cost_shift",
    "plot_costs",
    "plot_decision_shift",
    "plot_gain",
    "plot_importance",
    "plot_leaderboard",
    "plot_limit",
    "plot_outcomes",
    "plot_saving",
    "plot_segments",
    "plot_who_gains",
    "write_page",
]
