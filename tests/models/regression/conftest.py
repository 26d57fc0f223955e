import numpy as np
import pytest


@pytest.fixture
def line():
    """x = 1..8, signs e that are orthogonal to it, and y = 2x + e / 2."""
    x, e = np.arange(1.0, 9), np.array([1.0, -1, -1, 1, 1, -1, -1, 1])
    return x[:, None], e, 2 * x + e / 2


@pytest.fixture
def table():
    """Simulated rows with two numbers, a full one-hot block and a constant; a count; weights."""
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.normal(size=(121, 2)), np.eye(3)[rng.integers(3, size=121)], np.full(121, 0.1)]
    )
    y = rng.poisson(np.exp(2 + X @ [0.5, -0.3, 0.4, 0, -0.4, 0]) * rng.gamma(4, 1 / 4, 121))
    return X, y.astype(float), rng.integers(4, size=121)
