import numpy as np
from scipy import special

from minrisk.models import TransferClassifier


def test_related_scores_are_trusted_and_unrelated_ones_are_not():
    generator = np.random.default_rng(0)
    related, unrelated, x = 2 * generator.standard_normal((3, 200))
    y = generator.random(200) < special.expit(related)

    def trust(odds):
        X = np.column_stack([special.log_expit(-odds), special.log_expit(odds), x])
        return TransferClassifier().fit(X, y).trust_

    assert 0.6 < trust(related) < 1.5
    assert trust(unrelated) == 0
