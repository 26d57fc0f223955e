"""A bisection that returns a point where its condition holds, so that a bound stays valid."""

from collections.abc import Callable


def last_true(holds: Callable[[float], bool], most: float) -> float:
    """The greatest point of (0, most) where `holds`, which is true and then false; or else 0."""
    left, right = 0.0, most
    while right - left > max(1e-15 * most, 1e-300):
        middle = (left + right) / 2
        left, right = (middle, right) if holds(middle) else (left, middle)
    return left
