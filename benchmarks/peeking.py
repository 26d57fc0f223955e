"""How often `compare` is wrong at any of 20 looks, and how soon it stops, with a known truth.

    python benchmarks/peeking.py [--experiments 500] [--lifted 40] [--every-look] [KIND ...]

Each kind of outcome runs with an even split, with one of 1 to 4, and with a greedy bandit that
sends most of each batch to the arm that is ahead. `compare` has its default options.

The arms first have equal means. A miss is an experiment in which, at any look, `lead` is above the
truth or an arm is wrongly called worse, for outcomes held to the printed range. Then the first arm
is lifted, to see how often it is named and after how many rows (the mean, counting all the rows
where it is not). The exit status is 1 if a miss rate is above 5% beyond chance.

To save time, `compare` runs only at looks where a z test would err or, with a lift, where z is
above 3. It asks for more than either. --every-look runs it at all of them.
"""

import argparse
import sys

import numpy as np
from scipy import stats

from minrisk.sequential import compare

LOOKS, POPULATION = 20, 20_000


def amounts(share, sigma, mean=1.0):
    """A population in which `share` spend a lognormal amount, or 1 if `sigma` is 0."""
    buyers = round(share * POPULATION)
    spent = np.exp(sigma * stats.norm.ppf((np.arange(buyers) + 0.5) / buyers))
    return np.append(np.zeros(POPULATION - buyers), mean * spent / spent.mean())


def refunds(share):
    """The zeros look like the least outcome until a rare refund shows."""
    return np.append(np.linspace(-30, -1, 10), amounts(share, 1)[10:])


# The rows in all, the arms with equal means, and the lifted first arm.
KINDS = {
    "rate": (16_000, [amounts(0.1, 0)] * 2, amounts(0.13, 0)),
    "rare-rate": (20_000, [amounts(0.01, 0)] * 2, amounts(0.02, 0)),
    "mostly-zero": (30_000, [amounts(0.03, 1)] * 2, amounts(0.06, 1)),
    "unlike": (20_000, [amounts(0.02, 1.5, 10), amounts(0.2, 0.5)], amounts(0.08, 1.5, 10)),
    "refunds": (20_000, [refunds(0.1), amounts(0.1, 1, 10 * refunds(0.1).mean())], refunds(0.17)),
    "no-zeros": (16_000, [amounts(1, 1)] * 2, amounts(1, 1, 1.2)),
    "three-arms": (30_000, [amounts(0.05, 1)] * 3, amounts(0.1, 1)),
}
SPLITS = {
    "even": lambda means: np.ones(len(means)),
    "1 to 4": lambda means: np.where(np.arange(len(means)), 4, 1),
    "bandit": lambda means: np.where(means == means.max(), 4, 1),
}


def looks(arms, rows, split, seed):
    """Yield each arm's outcomes so far, at looks that are closer together early on."""
    rng, seen, means = np.random.default_rng(seed), [[]] * len(arms), np.zeros(len(arms))
    for batch in np.diff(np.geomspace(rows / 20, rows, LOOKS).astype(int), prepend=0):
        shares = SPLITS[split](means)
        sizes = rng.multinomial(batch, shares / shares.sum())
        seen = [np.append(y, rng.choice(arms[k], sizes[k])) for k, y in enumerate(seen)]
        means = np.array([y.mean() for y in seen])
        yield seen


def greatest_z(seen, truth):
    errors = np.array([y.mean() for y in seen]) - truth
    noise = np.array([y.var() / len(y) for y in seen]) + 1e-300
    return np.max((errors[:, None] - errors) / np.sqrt(noise[:, None] + noise))


def verdict(seen):
    arm = np.repeat(np.arange(len(seen)), list(map(len, seen)))
    return compare({"arm": arm, "y": np.concatenate(seen)}, "arm", "y")


def run_equal(kind, split, every_look, seed):
    """Whether `compare` missed at any look, and whether a z test did."""
    rows, arms, _ = KINDS[kind]
    missed = fooled = False
    for seen in looks(arms, rows, split, seed):
        limits = min(y.min() for y in seen), max(y.max() for y in seen)
        truth = np.array([arm.clip(*limits).mean() for arm in arms])
        fooled |= (tempting := greatest_z(seen, truth) > 1.96)
        if (tempting or every_look) and (result := verdict(seen)).lead is not None:
            gaps = truth[int(result.best)] - truth
            missed |= result.lead > np.delete(gaps, int(result.best)).min()
            missed |= any(gaps[int(name)] <= 0 for name in result.worse)
    return missed, fooled


def run_lifted(kind, split, every_look, seed):
    """Whether the lifted arm was named, and the rows used."""
    rows, arms, lifted = KINDS[kind]
    for seen in looks([lifted, *arms[1:]], rows, split, seed):
        if (every_look or greatest_z(seen, 0) > 3) and (result := verdict(seen)).stop:
            return result.best == "0", sum(map(len, seen))
    return False, rows


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--experiments", type=int, default=500)
    parser.add_argument("--lifted", type=int, default=40)
    parser.add_argument("--every-look", action="store_true")
    options, failed = parser.parse_args(), False
    print(f"{'experiments':20} {'missed':>7}  95% interval   z test   named     rows")
    for kind in options.kinds:
        for split in SPLITS:
            (missed, fooled), (named, rows) = (
                np.transpose([run(kind, split, options.every_look, seed) for seed in range(count)])
                for run, count in ((run_equal, options.experiments), (run_lifted, options.lifted))
            )
            test = stats.binomtest(int(missed.sum()), options.experiments)
            low, high = test.proportion_ci()
            print(
                f"{kind + ', ' + split:20} {test.statistic:7.1%}  {low:5.1%} to {high:4.1%}"
                f"  {fooled.mean():6.0%}  {named.mean():6.0%}  {rows.mean():7,.0f}",
                flush=True,
            )
            failed |= low > 0.05
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
