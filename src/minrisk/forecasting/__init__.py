"""Decisions through time: forecast some series, and order for their next steps."""

from minrisk.forecasting.backtest import Backtest
from minrisk.forecasting.job import forecast
from minrisk.forecasting.promise import Promise
from minrisk.forecasting.result import Forecast

__all__ = ["Backtest", "Forecast", "Promise", "forecast"]
