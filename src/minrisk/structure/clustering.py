"""The clusters in a table."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError
from minrisk.passes import Progress, one_thread, step
from minrisk.structure.base import Structure, check_choices, either, plausible
from minrisk.structure.components import Components
from minrisk.structure.measured import Measured, rows_in_memory
from minrisk.structure.measurements import Measurements, names
from minrisk.structure.methods import find
from minrisk.structure.profiles import Assignments, Profile, profiles
from minrisk.tables import open_table
from minrisk.tables.schema import RARE
from minrisk.words import counted

log = logging.getLogger("minrisk")

MODELS = ("mixture", "bayesian-mixture", "k-means", "agglomerative")


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Structure):
    """The clusters that `cluster` found, numbered from 1, largest first.

    `decide` adds `cluster`, each one's chance as `p_1` and so on, and the `log_density` of the
    cells that a row has: compare only rows with the same gaps. A cluster of one or two rows adds
    nothing to that. The file holds no rows: a mean of under 3 cells is moved to a grid of 0.2
    standard deviations, and printed with ~. `minrisk.report.clusters.plot_clusters` draws it.
    """

    form: str
    components: Components
    clusters: tuple[Profile, ...]
    size_weights: Floats | None  # by k, from 0; None if k was given
    log_likelihood: float
    bic: float
    clear: float  # the share of rows with a membership of 0.9 or more

    @property
    def k(self) -> int:
        return len(self.clusters)

    @property
    def k_weights(self) -> dict[int, float]:
        if self.size_weights is None:
            return {self.k: 1.0}
        return dict(enumerate(self.size_weights[1:].tolist(), 1))

    @property
    def verdict(self) -> str:
        if self.size_weights is None:
            return f"{counted(self.k, 'cluster')}."
        if sum(each.rows for each in self.clusters) < 2 * RARE:
            return "Too few rows to tell how many clusters there are."
        sizes, weights = plausible(self.size_weights, self.k), self.k_weights
        if sizes == [1]:
            return f"No clusters: one group fits best ({weights[1]:.0%} of the evidence)."
        if len(sizes) == 1:
            return f"{self.k} clusters ({weights[self.k]:.0%} of the evidence)."
        each = ", ".join(f"{weights[size]:.0%} for {size}" for size in sizes)
        if sizes[0] == 1:
            return f"No clusters, or {either(sizes[1:])} (evidence: {each}). Using {self.k}."
        return f"{either(sizes)} clusters (evidence: {each}). Using {self.k}."

    def __repr__(self) -> str:
        return f"Clustering ({self.model}) of {counted(self.rows, 'row')}: {self.verdict}"

    def place(self, values: Floats) -> dict[str, Array]:
        logs = self.components.log_joint(values)
        memberships = special.softmax(logs, axis=1)
        sizes = np.array([each.rows for each in self.clusters])
        # With no cell to go on, a row is in each cluster as often as the others were.
        memberships[np.isnan(values).all(axis=1)] = sizes / sizes.sum()
        # A stray row that got a cluster to itself must not thereby look usual.
        usual = self.components.weights * (sizes >= min(RARE, sizes.max()))
        log_density = special.logsumexp(logs[:, usual > 0], axis=1) - np.log(usual.sum())
        return {
            "cluster": memberships.argmax(axis=1) + 1,
            **{f"p_{j}": column for j, column in enumerate(memberships.T, 1)},
            "log_density": log_density,
        }


@step("clustering")
def cluster(
    data: Any,
    k: int | None = None,
    *,
    model: str = "mixture",
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    seed: int = 0,
    sample: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Clustering:
    """Find `k` clusters in a table's measurements; by default, as many as the rows support.

    In a table of more than `sample` rows, they are found in a sample and then fitted to every
    row in passes, on a Dask `scheduler` if one is given.

    The `model` "mixture" chooses Gaussians and their form by BIC. "bayesian-mixture" uses
    variational Bayes, and may fill fewer than `k`. "k-means" and "agglomerative" (Ward's, on up to
    4,000 rows) are read as equal, round Gaussians. In under 20 rows, chance often looks like
    clusters, and a group too rare to show in a sample gets none.

    Only numbers are used, in any units and with gaps. Those with at most 6 values, or one value in
    over half of the rows, are left out unless you `keep` them. `ignore` codes such as postcodes.
    """
    check_choices(model, MODELS, k, seed)
    with open_table(data).running(scheduler, progress) as parts:
        table = rows_in_memory(parts, sample, seed)
        measurements = Measurements.of(table, names(ignore), names(keep), heaps=False)
        rows = Measured.of(parts, table, measurements)
        z = np.nan_to_num(rows.scaling.standardise(rows.X))
        if k is not None and k > (distinct := len(np.unique(z, axis=0))):
            where = " in the sample" * (rows.parts is not None)
            raise InputError(f"{k} clusters need {k} distinct rows; there are {distinct}{where}")
        with one_thread():
            components, form, weights = find(model, rows, k, seed)
            components, assignments = _counted(rows, components, widen="mixture" in model)
    sizes, total = assignments.sizes, assignments.log_likelihood
    if k is not None and len(sizes) < k:
        log.info("the rows fill only %d of the %d clusters asked for", len(sizes), k)
    if small := int(np.sum((sizes > 0) & (sizes < RARE))):
        message = "%s with under %d rows: kept only roughly, so that the model holds no row"
        log.info(message, counted(small, "cluster"), RARE)
    free = _parameters(len(sizes), z.shape[1], form, shares="mixture" in model)
    return Clustering(
        model=model,
        rows=len(parts),
        sampled=None if rows.parts is None else len(table),
        measurements=measurements,
        form=form,
        components=components,
        clusters=profiles(rows, components, assignments),
        size_weights=None
        if k
        else np.array([weights.get(j, 0.0) for j in range(max(weights) + 1)]),
        log_likelihood=total,
        bic=float(free * np.log(rows.count) - 2 * total),
        clear=assignments.clear / rows.count,
    )


def _counted(rows: Measured, components: Components, widen: bool) -> tuple[Components, Assignments]:
    """The clusters as they are kept, largest first, and their rows."""
    assignments = rows.gather(partial(Assignments.of, components), "describing")
    if (few := np.array([each.count < RARE for each in assignments.moments])).any():
        components = components.blurred(few, rows.scaling, widen)
        assignments = rows.gather(partial(Assignments.of, components), "describing")
    order = np.argsort(-assignments.sizes, kind="stable")
    return components.take(order), assignments.take(order)


def _parameters(k: int, d: int, form: str, shares: bool) -> int:
    matrix = d * (d + 1) // 2
    spreads = {"full": k * matrix, "tied": matrix, "diag": k * d, "spherical": k, "round": 1}
    return k * d + spreads[form] + shares * (k - 1)
