"""Regret and decisions per second on simulated arms, against MABWiser.

python benchmarks/bandits.py [RUNS]

Both sides get the same arms, contexts and luck, and their default settings. Time is that of
choosing and updating together. The exit status is 1 if a target is missed.
"""

import sys
import time

import numpy as np
from mabwiser.mab import MAB, LearningPolicy

from minrisk.sequential import UCB, EpsilonGreedy, LinearThompson, Thompson

ARMS, COLUMNS, BATCHES, SPEEDUP = [f"arm {place}" for place in range(10)], 8, 50, 10
PLACES = {arm: place for place, arm in enumerate(ARMS)}
PAIRS = {
    EpsilonGreedy: LearningPolicy.EpsilonGreedy(),
    UCB: LearningPolicy.UCB1(),
    Thompson: LearningPolicy.ThompsonSampling(),
    LinearThompson: LearningPolicy.LinTS(),
}


class Peer:
    """MABWiser behind the same two calls. It needs a first fit, so it starts on an even split."""

    def __init__(self, policy, seed):
        self.bandit, self.fitted = MAB(ARMS, policy, seed=seed), False

    def choose(self, rows):
        rows = np.zeros((rows, 1)) if isinstance(rows, int) else with_ones(rows)
        return self.bandit.predict(rows) if self.fitted else np.resize(ARMS, len(rows))

    def update(self, arms, rewards, *contexts):
        self.bandit.partial_fit(arms, rewards, *map(with_ones, contexts))
        self.fitted = True


def with_ones(contexts):
    """The arms have intercepts, which MABWiser fits only from such a column."""
    return np.column_stack([np.ones(len(contexts)), contexts])


def play(bandit, contextual, size, seed):
    """The regret, and the seconds spent in the bandit."""
    rng = np.random.default_rng(seed)
    rates, slopes = rng.uniform(0.05, 0.15, len(ARMS)), rng.normal(0, 0.1, (COLUMNS, len(ARMS)))
    lost = seconds = 0.0
    for _ in range(BATCHES):
        given = (rng.normal(size=(size, COLUMNS)),) if contextual else ()
        means = rates + given[0] @ slopes if contextual else np.tile(rates, (size, 1))
        seconds -= time.process_time()
        arms = bandit.choose(*given or [size])
        seconds += time.process_time()
        got = means[np.arange(size), [PLACES[arm] for arm in arms]]
        rewards = got + rng.normal(size=size) if contextual else 1.0 * (rng.random(size) < got)
        lost += np.sum(means.max(axis=1) - got)
        seconds -= time.process_time()
        bandit.update(arms, rewards, *given)
        seconds += time.process_time()
    return lost, seconds


def main(runs=20):
    print(f"{len(ARMS)} simulated arms, {BATCHES} batches, {runs} runs; minrisk / MABWiser")
    print(f"{'rule':15}{'batch':>6}{'regret':>18}{'difference':>18}{'decisions a second':>25}")
    met = True
    for rule, policy in PAIRS.items():
        contextual = rule is LinearThompson
        for size in 100, 1000, 10_000:
            results = [
                [
                    play(b, contextual, size, seed)
                    for b in (rule(ARMS, seed=seed), Peer(policy, seed))
                ]
                for seed in range(runs)
            ]
            lost, seconds = np.transpose(results)
            gaps, speeds = lost[0] - lost[1], BATCHES * size / np.median(seconds, axis=1)
            error, ratio = gaps.std(ddof=1) / np.sqrt(runs), speeds[0] / speeds[1]
            misses = ["regret"] * int(gaps.mean() > 2 * error) + ["speed"] * int(ratio < SPEEDUP)
            met &= not misses
            print(
                f"{rule.__name__:15}{size:6}{lost[0].mean():9.1f} /{lost[1].mean():7.1f}"
                f"{gaps.mean():+10.1f} ±{error:6.1f}{speeds[0]:12,.0f} /{speeds[1]:11,.0f}"
                f"{ratio:6.1f} x  {'missed: ' * bool(misses)}{', '.join(misses)}".rstrip()
            )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
