"""EM on more rows than memory holds: each step is one pass over them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count as numbers
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.models.mixture.gaussians import Gaussians, Sums
from minrisk.models.mixture.rows import WORTH_COMPILING, Rows
from minrisk.statistics import Scaling

Gather = Callable[[Callable[[Floats], Any], str], Any]
"""Applies a function to every block of rows, and merges the results. The text names the step."""


@dataclass(frozen=True, eq=False)
class Streamed(Rows):
    """Rows that are read in blocks on each pass and never held, so `values` is empty."""

    total: float
    gather: Gather
    steps: Iterator[int]

    @classmethod
    def like(cls, sample: Floats, scaling: Scaling, total: float, k: int, gather: Gather) -> Self:
        """`scaling` and `total` are of all the rows. A sample shows their finest steps."""
        own = Rows.of(sample, np.ones(len(sample)), k)
        floor = own.floor * np.where(own.varies, own.scaling.scale / scaling.scale, 1) ** 2
        compiled = total * len(floor) * k >= WORTH_COMPILING
        none = np.empty((0, len(floor))), np.empty(0)
        return cls(*none, scaling, floor, own.varies, compiled, total, gather, numbers(1))

    @cached_property
    def count(self) -> float:
        return self.total

    def sums(self, g: Gaussians) -> Sums:
        plain = Rows(
            self.values, self.weights, self.scaling, self.floor, self.varies, self.compiled
        )
        return self.gather(partial(_sums, plain, g), f"EM, pass {next(self.steps)}")


def _sums(rows: Rows, g: Gaussians, X: Floats) -> Sums:
    return replace(rows, values=rows.scaling.standardise(X), weights=np.ones(len(X))).sums(g)
