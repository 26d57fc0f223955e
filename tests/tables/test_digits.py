import numpy as np
from numpy.testing import assert_array_equal

from minrisk.tables.digits import to_digits


def test_the_floats_are_those_in_released_hashes():
    pairs = {
        1234567890125.0: 1234567890130.0,
        -1700000000005.0: -1700000000010.0,
        0.1234567890125: 0.123456789013,
        0.1 + 0.2: 0.3,
        1e-300: 9.999999999999994e-301,
        1e308: 1.0000000000000006e308,
        5e-324: 5e-324,
        0.0: 0.0,
        np.inf: np.inf,
        np.nan: np.nan,
    }
    assert_array_equal(to_digits(np.array(list(pairs)), 12), list(pairs.values()))
