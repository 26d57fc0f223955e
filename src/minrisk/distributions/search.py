"""Roots and minima of many one-dimensional functions at once."""

from collections.abc import Callable

import numpy as np

from minrisk.arrays import Array, Floats, Mask

Curve = Callable[[Floats], Floats]


def golden_section(curve: Curve, low: Floats, high: Floats, steps: int = 36) -> Floats:
    """Where each curve is least between `low` and `high`."""
    ratio = (np.sqrt(5) - 1) / 2
    far, near = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
    best = far + ratio * (near - far)
    least = curve(best)
    for _ in range(steps):
        trial = far + ratio * (best - far)
        value = curve(trial)
        better = value < least
        far, near = np.where(better, far, near), np.where(better, best, trial)
        best, least = np.where(better, trial, best), np.where(better, value, least)
    return best


def least_whole(reached: Callable[[Array], Mask], low: Array, high: Array) -> Array:
    """The least whole number from `low` to `high` at which a rising condition holds."""
    for _ in range(1100):  # enough to halve any range of floats
        if not np.any(low < high):
            break
        middle = low // 2 + high // 2 + (low % 2 + high % 2) // 2
        holds = reached(middle)
        stuck = (middle == high) | (middle + 1 == middle)
        low, high = np.where(holds, low, middle + 1), np.where(holds, middle, high)
        low = np.where(stuck, high, low)
    return high


def rising_root(curve: Curve, slope: Curve, start: Floats, low: Floats, high: Floats) -> Floats:
    """Where each rising curve crosses 0: Newton's steps, or bisection where they fail to help."""
    y, last_step = start, high - low
    done = np.zeros(np.shape(y), dtype=bool)
    for _ in range(200):
        value = curve(y)
        low, high = np.where(value < 0, y, low), np.where(value < 0, high, y)
        with np.errstate(all="ignore"):
            step = value / slope(y)
        # A row stops on its own terms, so that its answer doesn't depend on the other rows.
        done |= (np.abs(value) <= 1e-13) | (high - low <= 4 * np.spacing(np.abs(y)))
        if done.all():
            break
        helps = (y - step > low) & (y - step < high) & (np.abs(step) <= last_step / 2)
        moved = np.where(done, y, np.where(helps, y - step, low / 2 + high / 2))
        y, last_step = moved, np.abs(moved - y)
    return y
