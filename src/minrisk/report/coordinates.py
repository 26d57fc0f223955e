"""Pictures of a table in a few coordinates."""

import os
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from minrisk.arrays import Floats, Ints
from minrisk.report.drawing import calm
from minrisk.report.pictures import write
from minrisk.report.scatter import (
    MOST_GROUPS,
    draw_grid,
    draw_rows,
    draw_weights,
    name_groups,
    panels,
    rows_to_draw,
)
from minrisk.structure import Reduction
from minrisk.structure.targets import classes
from minrisk.tables import Table

_MOST_COLUMNS, _MOST_COORDINATES = 14, 6
_LEAST_SHARE = 0.1  # of the variance in the picture


def plot_coordinates(reduction: Reduction, data: Any, ax: Axes) -> None:
    """The first two coordinates, coloured by the target or by the most telling category."""
    table, sampled = rows_to_draw(reduction, data)
    values = reduction.measurements.read(table)
    filled = ~np.isnan(values).all(axis=1)
    placed, titles = reduction.place(values), reduction.coordinates[:2]
    points = np.column_stack([placed[name] for name in titles])[filled]
    if reduction.explained is not None:
        of = "the separation" if reduction.model == "fisher" else "the variance"
        shares = zip(titles, reduction.explained, strict=False)
        titles = [f"{name} ({share:.0%} of {of})" for name, share in shares]
    calm(ax, *[*titles, "rows"][:2])
    groups = np.zeros(len(points), np.intp)
    if name := _colouring(reduction, table.take(filled), points):
        groups, names = classes(table.take(filled), name)
        groups, names = _commonest(groups, names)
        name_groups(ax, name, names, rest=bool(groups.min() < 0))
    draw_rows(ax, points, groups)
    ax.set_title(f"The rows, by {reduction.model}{sampled}", loc="left")


def plot_loadings(reduction: Reduction, ax: Axes) -> None:
    """What a standard deviation in each of the leading_columns columns adds to each coordinate."""
    loadings = reduction.loadings[:_MOST_COORDINATES]
    shown = reduction.leading_columns(_MOST_COLUMNS)
    grid = loadings[:, shown].T
    largest = np.abs(grid).max() or 1.0
    places = max(2, 1 - int(np.floor(np.log10(largest))))
    texts = [[f"{value:z.{places}f}" for value in row] for row in grid]
    names = [reduction.columns[j] for j in shown]
    draw_grid(ax, grid / largest, texts, names, reduction.coordinates[: len(loadings)])
    some = f" ({len(shown)} of {len(reduction.columns):,})" * (len(shown) < len(reduction.columns))
    ax.set_title("Loadings" + some, loc="left")


def plot_dimension_weights(reduction: Reduction, ax: Axes) -> None:
    best = int(reduction.dimension_weights.argmax())
    weights = {k: weight for k, weight in reduction.k_weights.items() if abs(k - best) <= 10}
    draw_weights(ax, weights, best, "directions above the noise")


def save_coordinates(reduction: Reduction, data: Any, path: str | os.PathLike[str]) -> None:
    """Write the rows, the loadings and, but for Fisher's, each dimension's weight."""
    counted = reduction.model != "fisher"
    figure, axes = panels([5, 1 + 0.5 * min(reduction.k, _MOST_COORDINATES)] + [2] * counted)
    plot_coordinates(reduction, data, axes[0])
    plot_loadings(reduction, axes[1])
    if counted:
        plot_dimension_weights(reduction, axes[2])
    write(figure, path)


def _colouring(reduction: Reduction, table: Table, points: Floats) -> str | None:
    if reduction.target in table.names:
        return reduction.target
    centred, best, most = points - points.mean(axis=0), None, _LEAST_SHARE
    for name in reduction.measurements.categories:
        if name in table.names and (codes := table.labels(name).codes + 1).max() <= MOST_GROUPS:
            sums = np.array([np.bincount(codes, column) for column in centred.T])
            between = np.sum(sums**2 / np.maximum(np.bincount(codes), 1))
            share = between / (np.sum(centred**2) or 1) - codes.max() / len(codes)  # less chance's
            if share > most:
                best, most = name, share
    return best


def _commonest(groups: Ints, names: list[str]) -> tuple[Ints, list[str]]:
    """As many groups as there are colours. The rest become -1."""
    counts = np.bincount(groups[groups >= 0], minlength=len(names))
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_GROUPS])
    codes = np.full(len(names) + 1, -1)
    codes[kept] = range(len(kept))
    return codes[groups], [names[j] for j in kept]
