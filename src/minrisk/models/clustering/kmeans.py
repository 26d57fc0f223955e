"""k-means: the centres with the least squared distance from each row to its nearest one."""

from sklearn import cluster

from minrisk.arrays import Floats, Ints
from minrisk.models.clustering.centres import Centres


class KMeans(Centres):
    """The best of `n_init` runs of Lloyd's algorithm, each from a k-means++ start."""

    def __init__(self, n_clusters: int = 8, n_init: int = 10, random_state: int | None = 0) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.random_state = random_state

    def _partition(self, z: Floats, weights: Floats, k: int) -> Ints:
        search = cluster.KMeans(k, n_init=self.n_init, tol=1e-6, random_state=self.random_state)
        return search.fit_predict(z, sample_weight=weights)
