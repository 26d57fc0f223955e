"""Pictures of a table's clusters."""

import os
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from minrisk.arrays import Floats, Ints
from minrisk.report.drawing import calm, label
from minrisk.report.pictures import write
from minrisk.report.scatter import (
    colour,
    draw_grid,
    draw_rows,
    draw_weights,
    name_groups,
    panels,
    rows_to_draw,
)
from minrisk.structure import Clustering
from minrisk.structure.profiles import contrasts, distinctive_columns, mean_and_sd
from minrisk.words import counted

_MOST_COLUMNS, _MOST_CLUSTERS = 12, 15


def plot_clusters(clustering: Clustering, data: Any, ax: Axes) -> None:
    """The rows, in the two columns that best part the clusters. A ring holds 90% of a Gaussian."""
    table, sampled = rows_to_draw(clustering, data)
    values = clustering.measurements.read(table)
    groups = clustering.place(values)["cluster"] - 1
    pair = _best_pair(clustering, values, groups)
    titles = [label(clustering.columns[j], 40, 1) for j in pair]
    calm(ax, *[*titles, "rows"][:2])
    draw_rows(ax, values[:, pair], groups)
    if len(pair) == 2 and "mixture" in clustering.model:
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # the rows set the view
        angles = np.linspace(0, 2 * np.pi, 100)
        circle = np.sqrt(-2 * np.log(0.1)) * np.array([np.cos(angles), np.sin(angles)])
        plane = clustering.components.marginal(pair)
        for j, root in enumerate(np.linalg.cholesky(plane.covariances)):
            ax.plot(*(plane.means[j, :, None] + root @ circle), color=colour(j), linewidth=1)
    if clustering.k > 1:
        names = [f"{each.cluster} ({each.rows:,})" for each in clustering.clusters]
        name_groups(ax, "cluster (rows)", names)
    some = f", in 2 of {values.shape[1]:,} columns" * (values.shape[1] > 2)
    some += f"\n{sampled.strip()}" * bool(sampled)
    if hidden := np.isnan(values[:, pair]).any(axis=1).sum():
        some += f" ({counted(hidden, 'row')} with gaps not drawn)"
    ax.set_title(("The clusters" if clustering.k > 1 else "One cluster") + some, loc="left")


def plot_profiles(clustering: Clustering, ax: Axes) -> None:
    """Each cluster's means, shaded by their distance from the whole table's."""
    z, clusters = contrasts(clustering.clusters), clustering.clusters[:_MOST_CLUSTERS]
    shown = distinctive_columns(clustering.clusters, _MOST_COLUMNS)
    names = [clustering.columns[j] for j in shown]
    texts = [[mean_and_sd(each, name)[0] for each in clusters] for name in names]
    shades = np.clip(z[: len(clusters), shown].T / 2, -1, 1)
    draw_grid(ax, shades, texts, names, [str(each.cluster) for each in clusters])
    some = f" (the largest {len(clusters)} of {clustering.k})" * (len(clusters) < clustering.k)
    ax.set_xlabel("cluster" + some)
    ax.set_title("Means (red is high)", loc="left")


def save_clusters(clustering: Clustering, data: Any, path: str | os.PathLike[str]) -> None:
    """Write the rows, the profiles and, unless k was given, its weights, side by side."""
    chosen = clustering.size_weights is not None
    figure, axes = panels([5, 1 + 0.55 * min(clustering.k, _MOST_CLUSTERS)] + [2] * chosen)
    plot_clusters(clustering, data, axes[0])
    plot_profiles(clustering, axes[1])
    if chosen:
        draw_weights(axes[2], clustering.k_weights, clustering.k, "clusters")
    write(figure, path)


def _best_pair(clustering: Clustering, values: Floats, groups: Ints) -> list[int]:
    """The two columns from which a row's cluster is best guessed. A missing cell is a miss."""
    if values.shape[1] <= 2:
        return list(range(values.shape[1]))
    some = slice(None, None, 1 + len(values) // 2000)
    values, groups = values[some], groups[some]

    def hits(pair: list[int]) -> float:
        logs = clustering.components.marginal(pair).log_joint(values[:, pair])
        own = special.softmax(logs, axis=1)[np.arange(len(groups)), groups]
        return round(float(own[~np.isnan(values[:, pair]).any(axis=1)].sum()), 6)

    likely = distinctive_columns(clustering.clusters, 20).tolist()
    return max(map(list, combinations(likely, 2)), key=hits)
