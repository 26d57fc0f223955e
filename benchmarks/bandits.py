"""Regret and decisions per second on simulated arms, against MABWiser.

python benchmarks/bandits.py [RUNS]

Both sides get the same arms, contexts and luck, and their default settings. Time is the CPU
time of choosing and updating together, on inputs that are ready in the form that each side takes.
The exit status is 1 if a target is missed.
"""

import sys
import time

import numpy as np
from mabwiser.mab import MAB, LearningPolicy

from minrisk.sequential import UCB, EpsilonGreedy, LinearThompson, Thompson

ARMS, COLUMNS, SPEEDUP = [f"arm {place}" for place in range(10)], 8, 10
BATCHES = {1: 1000, 100: 50, 1000: 50, 10_000: 50}  # how many of each size
PLACES = {arm: place for place, arm in enumerate(ARMS)}
PAIRS = {
    EpsilonGreedy: LearningPolicy.EpsilonGreedy(),
    UCB: LearningPolicy.UCB1(),
    Thompson: LearningPolicy.ThompsonSampling(),
    LinearThompson: LearningPolicy.LinTS(),
}


class Peer:
    """MABWiser behind the same two calls. It needs a first fit, so each arm is played in turn."""

    def __init__(self, policy, seed):
        self.bandit, self.seen = MAB(ARMS, policy, seed=seed), 0

    def choose(self, rows):
        if self.seen < len(ARMS):
            return np.resize(np.roll(ARMS, -self.seen), 1 if rows is None else len(rows))
        arms = self.bandit.predict(rows)
        return arms if isinstance(arms, list) else [arms]

    def update(self, arms, rewards, *contexts):
        self.bandit.partial_fit(arms, rewards, *contexts)
        self.seen += len(rewards)


def request(bandit, size, contexts):
    """What `choose` takes. MABWiser fits intercepts only from a column of ones."""
    if not isinstance(bandit, Peer):
        return size if contexts is None else contexts
    if contexts is None:
        return None if size == 1 else np.zeros((size, 1))
    return np.column_stack([np.ones(size), contexts])


def play(bandit, contextual, size, seed):
    """The regret, and the seconds spent in the bandit."""
    rng = np.random.default_rng(seed)
    rates, slopes = rng.uniform(0.05, 0.15, len(ARMS)), rng.normal(0, 0.1, (COLUMNS, len(ARMS)))
    lost = seconds = 0.0
    for _ in range(BATCHES[size]):
        contexts = rng.normal(size=(size, COLUMNS)) if contextual else None
        means = rates + contexts @ slopes if contextual else np.tile(rates, (size, 1))
        asked = request(bandit, size, contexts)
        given = (asked,) if contextual else ()
        seconds -= time.process_time()
        arms = bandit.choose(asked)
        seconds += time.process_time()
        got = means[np.arange(size), [PLACES[arm] for arm in arms]]
        rewards = got + rng.normal(size=size) if contextual else 1.0 * (rng.random(size) < got)
        lost += np.sum(means.max(axis=1) - got)
        seconds -= time.process_time()
        bandit.update(arms, rewards, *given)
        seconds += time.process_time()
    return lost, seconds


def main(runs=20):
    print(f"{len(ARMS)} simulated arms, {runs} runs; minrisk / MABWiser")
    print(f"{'rule':15}{'batch':>6}{'regret':>18}{'difference':>18}{'decisions a second':>25}")
    met = True
    for rule, policy in PAIRS.items():
        contextual = rule is LinearThompson
        for size, batches in BATCHES.items():
            results = [
                [
                    play(b, contextual, size, seed)
                    for b in (rule(ARMS, seed=seed), Peer(policy, seed))
                ]
                for seed in range(runs)
            ]
            lost, seconds = np.transpose(results)
            gaps, speeds = lost[0] - lost[1], batches * size / np.median(seconds, axis=1)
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
