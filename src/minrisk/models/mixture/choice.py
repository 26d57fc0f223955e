"""The number of components and the form of their covariances, chosen together by BIC."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from minrisk.errors import InputError, no_such
from minrisk.models.checks import whole
from minrisk.models.mixture.base import enough, in_order
from minrisk.models.mixture.em import FORMS, Likelihood, Run, climb
from minrisk.models.mixture.gaussian import GaussianMixture
from minrisk.models.mixture.gaussians import Gaussians
from minrisk.models.mixture.rows import Rows
from minrisk.models.mixture.search import merged, race, rearranged, sample_size, seeded, split
from minrisk.selection import score_weights

_MOST = 30  # components, unless more are asked for
_PATIENCE = 3  # sizes tried beyond the best
_NEAR = 20  # a mixture this near the best BIC is run to convergence


class MixtureScore(NamedTuple):
    k: int
    form: str
    log_likelihood: float
    bic: float
    weight: float


@dataclass(frozen=True, eq=False)
class MixtureChoice:
    """`table` has every mixture tried, best first. `k_weights` sums its weights over the forms."""

    best: GaussianMixture
    k_weights: dict[int, float]
    table: list[MixtureScore]


def select_mixture(
    X: ArrayLike,
    k: int | Iterable[int] | None = None,
    covariance_type: str | Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    seed: int = 0,
) -> MixtureChoice:
    """Try each `k` in each form. By default, k grows until three more have not helped."""
    sizes = None if k is None else sorted({whole("k", each) for each in _several(k)})
    forms = [covariance_type] if isinstance(covariance_type, str) else covariance_type or FORMS
    for form in forms:
        if form not in FORMS:
            raise no_such("covariance_type", form, FORMS)
    if sizes == [] or seed < 0:
        raise InputError("give at least one k, and a seed that is not below 0")
    best = GaussianMixture(random_state=seed)
    rows = best._read(X, sample_weight, len(forms) * (25 if sizes is None else sum(sizes)))
    generator, d = best._generator(), len(rows.floor)
    sample = rows.sample(sample_size(sizes[-1] if sizes else 10, d), generator)
    enough(sample, sizes[0] if sizes else 1)

    tried = sizes or range(1, _most(sample) + 1)
    runs: dict[tuple[int, str], Run] = {}
    for form in dict.fromkeys(forms):
        step, least, since = Likelihood(rows, form, best.reg_covar), np.inf, 0
        for size, found in grown(Likelihood(sample, form, best.reg_covar), tried, generator):
            run = runs[size, form] = climb(rows, found.gaussians, step, 1e-4, 5)
            since = 0 if bic(step, run) < least else since + 1
            least = min(least, bic(step, run))
            if sizes is None and since == _PATIENCE:
                break
    # With one column, or one component, some forms are the same model. It counts once.
    same = {(s, _simplest(s, form, d)): (s, form) for s, form in reversed(runs)}
    runs = {key: runs[key] for key in reversed(same.values())}
    steps = {key: Likelihood(rows, key[1], best.reg_covar) for key in runs}
    least = min(bic(steps[key], run) for key, run in runs.items())
    for size, form in sorted(runs, reverse=True):
        step, run = steps[size, form], runs[size, form]
        if bic(step, run) < least + _NEAR:
            run = runs[size, form] = climb(rows, run.gaussians, step, best.tol, best.max_iter)
            if size > 2 and (size - 1, form) in runs:  # it may have found what a smaller one missed
                fewer = climb(rows, merged(run.gaussians), step, 0, 1).best()
                fewer = climb(rows, fewer.gaussians, step, 1e-4, 5)
                if fewer.objective[0] > runs[size - 1, form].objective[0]:
                    runs[size - 1, form] = fewer

    scores = {key: bic(steps[key], run) + 2 * rows.log_volume for key, run in runs.items()}
    keys = sorted(scores, key=scores.__getitem__)
    weights = score_weights([scores[key] for key in keys], "bic").tolist()
    table = [
        MixtureScore(*key, float(runs[key].objective[0]) - rows.log_volume, scores[key], weight)
        for key, weight in zip(keys, weights, strict=True)
    ]
    best.n_components, best.covariance_type = keys[0]
    best._finish(rows, runs[keys[0]], in_order(runs[keys[0]].gaussians))
    k_weights = {s: sum(row.weight for row in table if row.k == s) for s, _ in sorted(keys)}
    return MixtureChoice(best, k_weights, table)


def bic(step: Likelihood, run: Run) -> float:
    """Return the run's BIC on standardised columns."""
    parameters = step.n_parameters(run.gaussians.means.shape[1])
    return float(parameters * np.log(step.rows.count) - 2 * run.objective[0])


def grown(
    step: Likelihood, sizes: Sequence[int], generator: np.random.Generator, fresh: int = 6
) -> Iterator[tuple[int, Run]]:
    """The best mixture of each size, from fresh starts and by splitting the one before."""
    before: dict[int, Gaussians] = {}
    for k in sizes:
        if k > len(step.rows.values):
            return
        starts = seeded(step, k, 1 if k == 1 else fresh if k - 1 in before else 10, generator)
        if k - 1 in before:
            run = race(step, Gaussians.join([starts, split(before[k - 1])]))
        else:
            run = rearranged(step, race(step, starts))
        before = {k: run.gaussians}
        yield k, run


def _most(sample: Rows) -> int:
    """Return the most components to try: one for every three distinct rows, or ten equal ones."""
    worth = np.where(sample.weights >= 10, 3, 1).sum()
    return int(np.clip(min(worth, sample.count) // 3, 1, _MOST))


def _simplest(k: int, form: str, columns: int) -> str:
    if columns == 1:
        return "tied" if form == "tied" and k > 1 else "full"
    return "full" if form == "tied" and k == 1 else form


def _several(k: int | Iterable[int]) -> Iterable[int]:
    return k if isinstance(k, Iterable) else [k]
