"""Gaussian mixtures of 8 full components on simulated tables, against scikit-learn.

python benchmarks/mixture.py [--quick] [--cpu]

An EM iteration is timed as the difference between a long and a short `fit` from the same start,
in float64, so that neither side's checks and set-up count. Both must reach the same mixture.

--quick takes a tenth of the rows. --cpu gives each side one thread and counts processor time,
for a busy machine. With neither, the exit status is 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings

import numpy as np
from sklearn import mixture as peer
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from minrisk.models import GaussianMixture
from minrisk.models.mixture import kernel

K = 8
CASES = (500_000, 2, 35), (250_000, 8, 16), (65_000, 32, 6)  # rows, columns, target
FIRST_CALL = """
import time, numpy as np
from minrisk.models import GaussianMixture
model, X = GaussianMixture(8, n_init=1, max_iter=1), np.random.default_rng(0).random((20_000, 2))
times = [(model.fit(X) if i else None, time.{clock}())[1] for i in range(3)]
print(-np.diff(times, 2)[0])
"""


def table(rows, d):
    """Overlapping groups, each of its own shape and size."""
    rng = np.random.default_rng(0)
    labels = rng.choice(K, rows, p=rng.dirichlet(np.full(K, 5)))
    X = rng.normal(size=(rows, d))
    for j in range(K):
        shape = np.eye(d) + rng.normal(size=(d, d)) / np.sqrt(4 * d)
        X[labels == j] = X[labels == j] @ shape + rng.normal(scale=8 / d**0.75, size=d)
    return X


def started(kind, X, steps):
    return kind(
        K,
        reg_covar=0,
        tol=0,
        max_iter=steps,
        weights_init=np.full(K, 1 / K),
        means_init=X[:K],
        precisions_init=np.tile(np.linalg.inv(np.cov(X.T)), (K, 1, 1)),
    )


def timed(model, X, clock, repeats=1):
    """The least time of several fits."""
    seconds = []
    for _ in range(repeats):
        start = clock()
        model.fit(X)
        seconds.append(clock() - start)
    return min(seconds)


def iteration(kind, X, clock, steps, repeats):
    """Seconds a step, and the longer fit."""
    short, long = started(kind, X, 1), started(kind, X, 1 + steps)
    if kind is peer.GaussianMixture:  # its default runs k-means even when given a start
        short.init_params = long.init_params = "random_from_data"
    return (timed(long, X, clock, repeats) - timed(short, X, clock, repeats)) / steps, long


def peak(model, X):
    """The most megabytes that a fit holds, beyond the table. Later steps repeat the second."""
    tracemalloc.start()
    clone(model).set_params(max_iter=2).fit(X)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / 1e6


def per_iteration(X, target, clock):
    theirs, expected = iteration(peer.GaussianMixture, X, clock, 5, 2)
    found = started(GaussianMixture, X, expected.max_iter).fit(X)
    gap = max(
        np.abs(getattr(found, name) - getattr(expected, name)).max()
        for name in ("weights_", "means_", "covariances_")
    )
    ours = iteration(GaussianMixture, X, clock, 40, 3)[0]
    print(
        f"  an iteration  {1e3 * ours:.2f} ms against {1e3 * theirs:.1f} ms: "
        f"{theirs / ours:.1f} x (target {target} x); the fits differ by {gap:.0e}"
    )
    return gap < 1e-8, theirs / ours >= target


def whole_fit(X, clock):
    """Each at its defaults. scikit-learn's has one start, and a tolerance 1,000 times as loose."""
    ours, theirs = GaussianMixture(K), peer.GaussianMixture(K, random_state=0)
    for name, model in ("minrisk", ours), ("scikit-learn", theirs):
        seconds, steps, score = timed(model, X, clock), model.n_iter_, model.score(X)
        print(
            f"  whole fit     {name:12} {seconds:6.2f} s, n_init={model.n_init:<2} {steps:3} "
            f"iterations, log-likelihood {score:.4f} a row, "
            f"peak {peak(model, X):.0f} MB"
        )


def growth(rows, d, clock):
    found, large = [], table(10 * rows, d)
    for X in large[:rows], large:
        model, step = GaussianMixture(K), iteration(GaussianMixture, X, clock, 40, 2)[0]
        seconds = timed(model, X, clock)
        found.append((step, seconds, model.n_iter_, peak(model, X)))
    step, whole, _, memory = np.divide(*found[::-1])
    print(
        f"from {rows:,} to {10 * rows:,} x {d}: an iteration {step:.1f} x, "
        f"the whole fit {whole:.1f} x ({found[0][2]} and {found[1][2]} iterations), "
        f"peak memory {memory:.1f} x"
    )


def first_call(clock):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", FIRST_CALL.format(clock=clock.__name__)]
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        cold, warm = (float(subprocess.check_output(command, env=env)) for _ in range(2))
    print(f"a process's first fit takes {cold:.1f} s more to compile, or {warm:.1f} s if cached")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    clock, shrink = time.process_time if options.cpu else time.perf_counter, 1 + 9 * options.quick
    if options.cpu:
        kernel.THREADS = 1
        threadpool_limits(1)
    print(f"simulated tables, {K} full components, threads: {kernel.THREADS}")
    met, began = True, time.perf_counter()
    GaussianMixture(K, n_init=1).fit(table(20_000, 2))  # so that no timing includes compiling
    for rows, d, target in CASES:
        X = table(rows // shrink, d)
        print(f"{len(X):,} x {d}, {X.nbytes / 1e6:.0f} MB")
        same, fast = per_iteration(X, target, clock)
        met &= same and (fast or options.quick or options.cpu)
        whole_fit(X, clock)
    growth(250_000 // shrink, 8, clock)
    first_call(clock)
    print(f"in all {time.perf_counter() - began:.0f} s")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
