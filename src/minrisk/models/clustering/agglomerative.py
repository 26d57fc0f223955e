"""Ward's agglomeration: join the two clusters that add least to the squared error, and repeat."""

import numpy as np
from sklearn import cluster
from sklearn.utils import check_random_state

from minrisk.arrays import Floats, Ints
from minrisk.models.clustering.centres import Centres, cluster_means, nearest

MOST_ROWS = 4000  # the tree's memory grows with the square of its rows


class AgglomerativeClustering(Centres):
    """`labels_` is the cut of the tree. `predict` takes the nearest centre, and so may differ
    for a row on a border.

    With more than 4,000 rows, or weights that aren't whole, the tree is grown on a weighted
    sample, and the other rows join their nearest centre.
    """

    def __init__(self, n_clusters: int = 2, random_state: int | None = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def _partition(self, z: Floats, weights: Floats, k: int) -> Ints:
        copies = weights
        if weights.sum() > MOST_ROWS or np.any(weights % 1):
            # Evenly spaced along the shuffled weights: each row gets its due, to within a copy.
            order = check_random_state(self.random_state).permutation(len(z))
            marks = (np.arange(MOST_ROWS) + 0.5) / MOST_ROWS * weights.sum()
            drawn = order[np.searchsorted(np.cumsum(weights[order]), marks)]
            copies = np.bincount(drawn, minlength=len(z)).astype(float)
        leaves = np.repeat(np.arange(len(z)), copies.astype(np.intp))
        tree = cluster.AgglomerativeClustering(min(k, np.count_nonzero(copies)))
        cut = tree.fit_predict(z[leaves])
        labels = nearest(z, cluster_means(z[leaves], np.ones(len(cut)), cut))
        labels[leaves] = cut
        return labels
