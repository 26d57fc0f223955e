"""The types in a file of clusters or coordinates, under the names that they have there."""

from minrisk.models.reduction.factors import Factors
from minrisk.statistics import Scaling
from minrisk.structure.clustering import Clustering
from minrisk.structure.components import Components
from minrisk.structure.measurements import Measurements
from minrisk.structure.profiles import Profile, Trait
from minrisk.structure.reduction import Reduction
from minrisk.tables import Column


def structure_types() -> dict[str, type]:
    own = Clustering, Components, Measurements, Profile, Reduction, Trait
    return {kind.__name__: kind for kind in (*own, Column, Factors, Scaling)}
