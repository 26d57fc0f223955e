"""Plots and pages, from finished results."""

from minrisk.report.document import framed_page, page, write_page
from minrisk.report.fans import plot_fan, plot_steps
from minrisk.report.forecast_document import forecast_page, write_forecast_page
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
    "forecast_page",
    "framed_page",
    "page",
    "plot_calibration",
    "plot_cost_shift",
    "plot_costs",
    "plot_decision_shift",
    "plot_fan",
    "plot_gain",
    "plot_importance",
    "plot_leaderboard",
    "plot_limit",
    "plot_outcomes",
    "plot_saving",
    "plot_segments",
    "plot_steps",
    "plot_who_gains",
    "write_forecast_page",
    "write_page",
]
