"""What the default `fit` costs on targets that no bell curve fits, against the best possible.

    python benchmarks/demand.py [--tables 4] [--seed 0] [SHAPE ...]

Each simulated table has 800 rows and is fitted once. It then decides 500 new rows with a unit over
costing 1 and a unit short costing 1, 4, 19 and 99. The true cost of an order, and the best order,
come from 4,000 draws of each new row's target.

The exit status is 1 if, for any shape and ratio, the mean cost over the tables is more than 10%
above the best possible, or the mean `expected_loss` is more than 15% from either.
"""

import argparse
import sys

import numpy as np
import polars as pl
from scipy.special import expit

import minrisk as mr

ROWS, NEW_ROWS, DRAWS = 800, 500, 4000
RATIOS = 1, 4, 19, 99


def happens(rng, logit):
    return rng.random(logit.shape) < expit(logit)


# Each shape draws a target from the inputs a and b. A third input is always noise.
SHAPES = {
    "zeros": lambda rng, a, b: (rng.random(a.shape) < 0.3) * rng.poisson(40, a.shape),
    "zeros-signal": lambda rng, a, b: happens(rng, 1.5 * a - 1) * rng.poisson(40 * np.exp(b / 3)),
    "claims": lambda rng, a, b: happens(rng, a - 0.5) * rng.lognormal(5 + b / 2, 0.7),
    "peaks": lambda rng, a, b: rng.normal(20 + 40 * (rng.random(a.shape) < 0.3), 3),
    "peaks-signal": lambda rng, a, b: rng.normal(20 + 40 * happens(rng, 1.5 * a) + 5 * b, 3),
    "bounded": lambda rng, a, b: 100 * rng.beta(0.7, 0.5, a.shape),
    "bounded-signal": lambda rng, a, b: 100 * rng.beta(4 * expit(a + 0.5), 4 * expit(-a - 0.5)),
    "censored": lambda rng, a, b: np.minimum(rng.normal(50 + 10 * a + 5 * b, 8), 55),
    "sold-out": lambda rng, a, b: np.minimum(rng.poisson(28 * np.exp(a / 4)), 30),
    "heavy": lambda rng, a, b: 50 + 10 * a + 5 * rng.standard_t(3, a.shape),
    "skewed": lambda rng, a, b: rng.lognormal(3 + a / 2, 1),
    "power-law": lambda rng, a, b: 10 * np.exp(a / 3) * (1 + rng.pareto(3, a.shape)),
}


def inputs(rng, rows):
    return pl.DataFrame(dict(zip("abc", rng.normal(size=(3, rows)), strict=True)))


def run(shape, seed):
    """For each ratio: the least possible cost, the policy's cost, and what it expected."""
    rng, draw = np.random.default_rng(seed), SHAPES[shape]
    table, new = inputs(rng, ROWS), inputs(rng, NEW_ROWS)
    table = table.with_columns(demand=draw(rng, table["a"].to_numpy(), table["b"].to_numpy()))
    policy = mr.fit(table, "demand", seed=seed)
    truth = draw(rng, *(np.tile(new[name].to_numpy(), (DRAWS, 1)) for name in "ab"))
    for ratio in RATIOS:
        loss = mr.UnderOver(under=ratio, over=1)
        best = np.quantile(truth, loss.level, axis=0, method="inverted_cdf")
        decided = policy.decide(new, loss=loss)
        cost = loss(decided["decision"].to_numpy(), truth).mean()
        yield loss(best, truth).mean(), cost, decided["expected_loss"].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--tables", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options, failed = parser.parse_args(), False
    header = "".join(f"{ratio:7}" for ratio in RATIOS)
    print(f"{'':16}{'cost over the best':30}expected_loss over the best")
    print(f"{'under':14}{header}  {header}")
    for shape in options.shapes:
        seeds = range(options.seed, options.seed + options.tables)
        best, cost, expected = np.mean([list(run(shape, seed)) for seed in seeds], axis=0).T
        off = np.maximum(np.abs(expected / best - 1), np.abs(expected / cost - 1))
        missed = np.any((cost > 1.1 * best) | (off > 0.15))
        figures = ("".join(f"{x:7.3f}" for x in each / best) for each in (cost, expected))
        print(f"{shape:14}{'  '.join(figures)}{'  missed' * int(missed)}", flush=True)
        failed |= missed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
