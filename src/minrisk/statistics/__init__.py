"""Weighted, centred statistics that merge."""

from minrisk.statistics.scaling import Scaling

__all__ = ["Scaling"]
