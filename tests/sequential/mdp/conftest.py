from types import SimpleNamespace

import numpy as np
import pytest

from minrisk.sequential.mdp import Model


class Simulator:
    """Gymnasium's interface on a small model, without Gymnasium. It declares nothing."""

    def __init__(self, model, limit=None, scale=1.0, offset=0.0):
        n, k = model.rewards.shape
        self.observation_space, self.action_space = SimpleNamespace(n=n), SimpleNamespace(n=k)
        outcomes = np.dstack([model.transitions.toarray().reshape(n, k, n), model.ends])
        self.through, self.start = outcomes.cumsum(axis=2), model.start.cumsum()
        self.rewards, self.limit, self.seeds = model.rewards * scale + offset, limit, []

    def reset(self, seed=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
            self.seeds.append(seed)
        self.state, self.clock = int(self.start.searchsorted(self.rng.random())), 0
        return self.state, {}

    def step(self, action):
        reward = self.rewards[self.state, action]
        after = int(self.through[self.state, action].searchsorted(self.rng.random()))
        ended = after == len(self.start)
        self.state, self.clock = self.state if ended else after, self.clock + 1
        return self.state, reward, ended, self.clock == self.limit, {}


@pytest.fixture
def simulator():
    return Simulator


@pytest.fixture
def river():
    """Drifting left pays a little at once; swimming right is hard, and pays well at the end."""
    n = 6
    moves, rewards = np.zeros((n, 2, n)), np.zeros((n, 2))
    for s in range(n):
        moves[s, 0, max(s - 1, 0)] = 1
        np.add.at(moves[s, 1], [max(s - 1, 0), s, min(s + 1, n - 1)], [0.05, 0.6, 0.35])
    rewards[0, 0], rewards[-1, 1] = 0.005, 1
    return Model(moves, rewards, start=np.eye(n)[0])
