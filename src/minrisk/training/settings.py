"""The flexible models' settings, for a table's size and an `effort` of 0, 1 or 2."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from minrisk.training.problem import Problem


def boosting(problem: Problem, effort: int, columns: int = 1) -> dict[str, Any]:
    """Larger tables, and more classes, take larger steps; very wide tables take fewer."""
    inputs = len(problem.inputs.encoded.features)
    work = len(problem) * columns * max(1, inputs / 15)
    most = min(0.12 * (work / len(problem)) ** 0.4, 0.2)
    rate = float(np.clip(0.05 * (work / 3000) ** 0.4, 0.05, most)) * (2.5, 1, 0.4)[effort]
    return problem.tree_options | {
        "learning_rate": min(rate, 0.3),
        "n_estimators": (300, 1000, 4000)[effort] // max(1, columns // 3, min(inputs // 500, 10)),
    }


def portfolio(
    problem: Problem, effort: int, columns: int = 1
) -> Iterator[tuple[str, dict[str, Any], bool]]:
    """The kinds of boosting that earn weight together, each with whether it is worth its time."""
    usual, inputs = boosting(problem, effort, columns), len(problem.inputs.encoded.features)
    work = len(problem) * columns / (0.25, 1, 10)[effort]
    deep = {
        "num_leaves": int(np.clip(np.sqrt(len(problem)), 8, 255)),
        "colsample_bytree": 0.7,
        "learning_rate": min(1.3 * usual["learning_rate"], 0.3),
        "n_estimators": usual["n_estimators"] // 2,
    }
    yield "boosted-trees", usual, True
    yield "linear-then-trees", usual | {"linear_start": True}, problem.curved > 0 and inputs <= 500
    # With few inputs, each tree would see only one or two.
    yield "narrow-trees", usual | {"colsample_bytree": 0.35}, inputs >= 10 and work <= 50_000
    yield "deep-trees", usual | deep, effort > 0 and inputs <= 500 and work <= 50_000
    yield "randomised-trees", usual | {"extra_trees": True}, effort > 1 and work <= 6000


def process(problem: Problem, effort: int) -> dict[str, Any]:
    return {
        "n_components": (600, 2000, 4000)[effort],
        "tuning_rows": (300, 800, 2000)[effort],
        "random_state": problem.seed,
    }


def network(problem: Problem, effort: int) -> dict[str, Any]:
    """More rows bear a wider network, and longer training."""
    steps = np.clip(8 * len(problem) ** 0.5, 200, 3000) * (0.5, 1, 3)[effort]
    wide = len(problem) >= (np.inf, 100_000, 3000)[effort]
    return {"width": 128 if wide else 64, "n_steps": int(steps), "random_state": problem.seed}
