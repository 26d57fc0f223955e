"""A regression's statistic after a linear change of its columns, without the rows."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.statistics import RegressionStatistic


def recoded(
    statistic: RegressionStatistic, matrix: Floats, shift: Floats | float = 0.0
) -> RegressionStatistic:
    """The statistic of [X y] matrix + shift, whose last column is the target."""
    factor = np.linalg.qr(statistic.factor @ matrix, mode="r")
    origin, offset = statistic.origin @ matrix + shift, statistic.offset @ matrix
    square = np.pad(factor, ((0, matrix.shape[1] - len(factor)), (0, 0)))
    return RegressionStatistic(statistic.count, origin, offset, square, ())
