"""From a table with no outcome to clusters, or to a few coordinates."""

from minrisk.structure.clustering import Clustering, cluster
from minrisk.structure.reduction import Reduction, reduce

__all__ = ["Clustering", "Reduction", "cluster", "reduce"]
