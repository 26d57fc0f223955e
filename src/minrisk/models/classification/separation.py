"""Columns that separate the classes, so that the likelihood has no maximum."""

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints


def separating_columns(Z: Floats, codes: Ints) -> Ints:
    """One of the standardised columns if one will do, else a few together, else none.

    Rows on the boundary are allowed: the weights grow without end all the same.
    """
    classes = np.arange(codes.max() + 1)
    low = np.array([Z[codes == k].min(axis=0) for k in classes])
    high = np.array([Z[codes == k].max(axis=0) for k in classes])
    above, below = low >= high[:, None], high <= high[:, None]  # of a cut at each class's top
    cuts = np.all(above | below, axis=1) & np.any(above, axis=1) & (np.ptp(Z, axis=0) > 0)
    if cuts.any():
        return np.flatnonzero(cuts.any(axis=0))[:1]

    # The weights of least L1 norm under which each row's class scores no less than any other,
    # and more on average.
    row, rival = np.nonzero(codes[:, None] != classes)
    inputs = scipy.sparse.csr_array(np.column_stack([np.ones(len(Z)), Z])[row])
    signs = (codes[row] == classes[1:, None]) * 1.0 - (rival == classes[1:, None])
    margins = scipy.sparse.hstack([inputs * sign[:, None] for sign in signs])
    margins = scipy.sparse.hstack([margins, -margins])  # each weight's positive and negative part
    norm = np.tile(np.arange(inputs.shape[1]) > 0, 2 * len(signs))
    found = scipy.optimize.linprog(norm, -margins, np.zeros(len(row)), [margins.mean(axis=0)], [1])
    if not found.success:
        return np.array([], dtype=np.intp)
    size = found.x.reshape(-1, inputs.shape[1]).sum(axis=0)[1:]
    return np.flatnonzero(size > 1e-6 * size.max())
