"""Weighted, centred statistics that merge."""

from minrisk.statistics.counts import Tally
from minrisk.statistics.moments import Moments
from minrisk.statistics.regression import RegressionStatistic
from minrisk.statistics.scaling import Scaling

__all__ = ["Moments", "RegressionStatistic", "Scaling", "Tally"]
