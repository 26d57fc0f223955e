"""What each way of making do with few labels gains or loses, on real tables.

    python benchmarks/few_labels.py FOLDER [semi active transfer] [--runs N]

Each figure is the mean cost on unused rows over that of the plain fit, with the standard error of
their paired difference. Below 1 is a gain. FOLDER holds the public tables as CSV files.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_wine

import minrisk as mr

STOCK = mr.UnderOver(under=4, over=1)


def misses(positive, negative):
    return mr.CostMatrix(
        {positive: {positive: 0, negative: 1}, negative: {positive: 5, negative: 0}}
    )


def tables(folder):
    def read(name):
        return pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)

    def bundled(load):
        X, y = load(return_X_y=True)
        return pl.DataFrame(X).with_columns(y=y)

    return {
        "penguins": (read("penguins"), "species", mr.ZeroOne()),
        "wine": (bundled(load_wine), "y", mr.ZeroOne()),
        "breast cancer": (bundled(load_breast_cancer), "y", misses(0, 1)),
        "heart": (read("heart"), "disease", misses("present", "absent")),
        "adult": (read("adult").sample(8000, seed=0), "income", misses(">50K", "<=50K")),
        "concrete": (read("concrete"), "strength", STOCK),
        "power": (read("power").sample(3000, seed=0), "power_output", STOCK),
    }


def fit(table, target, loss, **options):
    return mr.fit(table, target, loss, holdout=0, effort="low", **options)


def cost(policy, test):
    decisions = policy.decide(test)["decision"].to_numpy()
    return policy.loss(decisions, test[policy.target.name].to_numpy()).mean()


def halves(table, run):
    shuffled = table.sample(fraction=1, shuffle=True, seed=run)
    return shuffled[: 2 * len(table) // 3], shuffled[2 * len(table) // 3 :]


def semi(table, target, loss, run):
    """24 labels, with and without the other rows' inputs."""
    train, test = halves(table, run)
    hidden = train.with_columns(pl.when(pl.int_range(len(train)) < 24).then(target))
    return [cost(fit(each, target, loss), test) for each in (train[:24], hidden)]


def active(table, target, loss, run):
    """20 random labels, then two batches of 20: random, or suggested."""
    train, test = halves(table, run)
    train, known = train.with_row_index("id"), list(range(20))
    for _ in range(2):
        policy = fit(train[known], target, loss, ignore="id")
        known.extend(policy.suggest(train.filter(~pl.col("id").is_in(known)).drop(target))["id"])
    return [cost(fit(t, target, loss, ignore="id"), test) for t in (train[:60], train[known])]


def transfer(table, target, loss, split, run, related):
    """40 labels from one part of the table, starting from a model of the other part."""
    source, own = (
        table.filter(split),
        table.filter(~split).sample(fraction=1, shuffle=True, seed=run),
    )
    if not related:  # the same outcomes, made to follow a random wave in the inputs
        X = stats.zscore(source.drop(target).select(pl.selectors.numeric()).fill_null(0), axis=0)
        wave = np.sin(np.nan_to_num(X) @ np.random.default_rng(run).normal(size=X.shape[1]))
        source = source.with_columns(source[target].sort()[wave.argsort().argsort()])
    start = fit(source[:1000], target, loss)
    options = {}, {"transfer_from": start}
    return [cost(fit(own[:40], target, loss, **each), own[40:]) for each in options]


def show(name, pairs):
    plain, tried = np.transpose(pairs)
    error = stats.sem(tried - plain) / plain.mean()
    print(
        f"  {name:34} {plain.mean():8.3f} -> {tried.mean():8.3f}   "
        f"{tried.mean() / plain.mean():.2f} ± {error:.2f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=["semi", "active", "transfer"])
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    every, runs = tables(arguments.folder), range(arguments.runs)
    for method in (semi, active):
        if method.__name__ in arguments.methods:
            print(method.__doc__)
            for name, (table, target, loss) in every.items():
                if method is active or loss is not STOCK:
                    show(name, [method(table, target, loss, run) for run in runs])
    if "transfer" in arguments.methods:
        print(transfer.__doc__)
        splits = {
            "adult": ("men to women", pl.col("sex") == "Male"),
            "heart": ("older to younger", pl.col("age") > 54),
            "concrete": ("no fly ash to some", pl.col("fly_ash") == 0),
        }
        for name, (words, split) in splits.items():
            for related in (True, False):
                pairs = [transfer(*every[name], split, run, related) for run in runs]
                show(f"{name}, {words if related else 'unrelated'}", pairs)


if __name__ == "__main__":
    main()
