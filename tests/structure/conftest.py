import numpy as np
import pytest


def as_table(X):
    return {f"x{j}": column for j, column in enumerate(X.T)}


@pytest.fixture(scope="session")
def table():
    """Turns an array into named columns."""
    return as_table


@pytest.fixture
def blobs():
    """Simulated groups of 90, 60 and 30 rows, shuffled, and each row's group from 1."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat([1, 2, 3], [90, 60, 30]))
    return 9 * np.eye(3)[groups - 1] + rng.normal(size=(180, 3)), groups
