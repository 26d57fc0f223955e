import numpy as np
import pytest

from minrisk.models.mixture.em import FORMS


@pytest.fixture(params=FORMS)
def form(request):
    return request.param


@pytest.fixture
def groups():
    """Rows of three overlapping groups, each of its own shape, and their labels."""

    def draw(n=240, d=3, gap=5.0, seed=0):
        rng = np.random.default_rng(seed)
        shapes = np.eye(d) + rng.normal(size=(3, d, d)) / (3 * np.sqrt(d))
        centres = gap * (np.eye(3, d) if d > 1 else np.arange(3.0)[:, None])
        labels = rng.choice(3, n, p=[0.5, 0.3, 0.2])
        return centres[labels] + np.matvec(shapes[labels], rng.normal(size=(n, d))), labels

    return draw
