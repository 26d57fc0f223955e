"""Rank the families that suit a column, say how sure that is, and decide."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from minrisk import families
from minrisk.distributions import Distribution, Empirical, mix
from minrisk.errors import InputError, listing
from minrisk.families.rows import LabelCounts
from minrisk.losses import as_loss
from minrisk.losses.base import Decision
from minrisk.losses.spec import LossLike
from minrisk.models.density.candidates import FAMILIES, Candidate, candidate, suits_mixtures
from minrisk.models.density.column import CountedColumn, read_column
from minrisk.models.density.mixtures import mixture
from minrisk.models.density.priors import parse_prior
from minrisk.models.density.sample import Observations
from minrisk.passes import Progress
from minrisk.selection import score_weights
from minrisk.statistics import Tally
from minrisk.tables import open_table
from minrisk.words import counted, figure

REJECTED, DOUBTFUL = 0.01, 0.05  # p-values
_FEW_ROWS = 30
_NEGLIGIBLE = 1e-3  # a weight too small to join the average


@dataclass(frozen=True, eq=False)
class Ranking:
    """`candidates` come best first. `posterior` is there if a prior was given."""

    column: str
    rows: int
    missing: int
    support: str
    candidates: list[Candidate]
    notes: list[str]
    empirical: Distribution = field(repr=False)
    sample: Observations | None = field(default=None, repr=False)
    posterior: families.Conjugate | None = None

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @property
    def fits(self) -> bool:
        """Whether some candidate with a real share of the weight passes the check of its fit."""
        return any(_passes(c) for c in self.candidates if c is self.best or c.weight >= 0.1)

    @cached_property
    def predictive(self) -> Distribution:
        """The next row: by the prior if one was given, else averaged over the candidates."""
        if self.posterior is not None:
            return self.posterior.predictive
        kept = [c for c in self.candidates if c.weight >= _NEGLIGIBLE]
        parts = [self.sample.observed(c.predictive) if self.sample else c.predictive for c in kept]
        return mix(parts, [c.weight for c in kept])

    def decide(self, loss: LossLike) -> Decision:
        chosen, dist = as_loss(loss), self.predictive
        if chosen.takes == "numbers" and not getattr(dist, "numeric", True):
            raise InputError(f"the loss {chosen} needs numbers; use zero-one or a cost table")
        return chosen.decide(dist)

    @property
    def verdict(self) -> str:
        best = self.best
        if self.sample is None:
            return f"A column of {self.support} has one family, the {best.name}."
        p = best.p_value or 1
        check = "p < 0.002" if p < 0.002 else f"p = {figure(p, 2)}"
        if not self.fits:
            return (
                f"None of these families fits. The nearest, {best.name}, fails the check of its "
                f"fit ({check}), and misses the share of rows below some value by up to "
                f"{best.gap:.1%}. The evidence only compares poor fits with each other."
            )
        held = np.cumsum([c.weight for c in self.candidates])
        rivals = [c.name for c in self.candidates[1 : int(np.searchsorted(held, 0.9)) + 1]]
        share = "over 99%" if best.weight > 0.99 else f"{best.weight:.0%}"
        text = f"The best is {best.name}, with {share} of the evidence"
        text += f"; these rows can't rule out {', '.join(rivals)}." if rivals else "."
        if best.p_value is None:
            return f"{text} There are too few distinct values to check its fit."
        if p < DOUBTFUL:
            return f"{text} But it fits poorly ({check}), so the right family may not be listed."
        weak = f", though {counted(self.rows, 'row')} can show little" * (self.rows < _FEW_ROWS)
        return f"{text} It passes the check of its fit ({check}){weak}."


def rank_distributions(
    data: Any,
    column: str | None = None,
    *,
    prior: str | families.Conjugate | None = None,
    seed: int = 0,
    sample: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Ranking:
    """Fit the families that suit `column` of a table or a file; or, with no column, to values.

    The weights come from BIC, and stand for each family's probability if one of them is right.
    A table of more than `sample` rows is counted in parts, on a Dask `scheduler` if one is given.

    Any numbers get the normal, Student t and uniform. With none below 0, they also get the
    exponential, gamma, lognormal and Weibull; and from 0 to 1, the beta. Counts get the Poisson,
    negative binomial and their zero-inflated forms. From 30 rows with 8 distinct values, the best
    mixture of 2 to 6 normals joins in. Whole or rounded values are scored by the chance of all that
    rounds to them, so a density is never ranked against a probability.

    A `weight` comes from BIC, and supposes that one of the families is right. A `p_value` is the
    share of samples, simulated from the fit and refitted, that match as badly. None `fits` if that
    is below 0.01 for the best family and for each other with a tenth of the weight. `gap` is the
    most by which a fit misses the share of rows below some value.

    Decisions average the families by weight and, up to 1,000 rows, allow for doubt about their
    parameters. A `prior` replaces that with its posterior. It is a conjugate prior of
    `minrisk.families`, or one of these texts, where classes are in sorted order:

        beta(a,b)            normal(mean,variance,noise_variance)
        dirichlet(alpha)     normal-inverse-gamma(mean,strength,alpha,scale)
        gamma(shape,rate)    pareto(alpha,scale)

    In a large table every row counts, but past 100,000 distinct values they are rounded to 12
    significant bits, with a note. A column may have 200,000 categories. `minrisk.report.fitted` has
    `plot_fit` and `plot_quantiles`.
    """
    if seed < 0:
        raise InputError("the seed must not be below 0")
    if column is None and isinstance(data, str | Mapping):
        raise InputError("name the column to fit")
    name = "values" if column is None else column
    with open_table({name: data} if column is None else data).running(scheduler, progress) as parts:
        seen = read_column(parts, name, parts.sample_size(sample), seed)
    if parts.progress:
        parts.progress("fitting", 0, 1)
    return _ranking(name, seen, len(parts), prior, seed)


def _ranking(
    name: str, column: CountedColumn, cells: int, prior: str | families.Conjugate | None, seed: int
) -> Ranking:
    seen, numeric, notes, bins = column
    rows, labels = round(seen.counts.sum()), seen.labels
    binary = numeric and set(labels) <= {0, 1}
    classes = [0, 1] if binary else labels
    whole = numeric and all(x >= 0 and x % 1 == 0 for x in labels)
    posterior = None
    if isinstance(prior, str):
        prior = parse_prior(prior, classes if len(classes) <= 50 or not numeric else None, whole)
    if prior is not None:
        posterior = prior.fit(labels, seen.counts)

    if binary or not numeric or (len(labels) == 2 and rows >= _FEW_ROWS):
        sample, found = None, [_shares(seen, classes)]
        support, empirical = "two values" if len(classes) == 2 else "categories", found[0].fitted
    elif len(labels) > 1:
        sample = Observations(Tally(np.array(labels, dtype=float), seen.counts), bins)
        found, remarks = _ranked(sample, seed)
        support, empirical = sample.support, Empirical(labels, seen.counts)
        notes += remarks
    elif posterior is not None:  # a prior can learn from rows that no family can be fitted to
        sample, found = None, [_shares(seen, labels)]
        support, empirical = "categories", found[0].fitted
    else:
        raise InputError(f"all values of {listing([name])} are equal, to {figure(labels[0], 12)}")
    return Ranking(name, rows, cells - rows, support, found, notes, empirical, sample, posterior)


def _passes(c: Candidate) -> bool:
    return c.p_value is None or c.p_value >= REJECTED


def _shares(seen: LabelCounts, classes: list[Any]) -> Candidate:
    """The observed shares. The predictive is Laplace's: no class is ruled out."""
    fit = (families.Bernoulli if len(classes) == 2 else families.Categorical)(
        classes
    ).fit_statistic(seen)
    log_likelihood, aic, bic = (
        float(score or 0) for score in (fit.log_likelihood, fit.aic, fit.bic)
    )
    laplace = families.DirichletCategorical(1, classes).fit_statistic(seen).predictive
    return Candidate(
        fit.name,
        fit.parameters,
        log_likelihood,
        aic,
        bic,
        1.0,
        None,
        0.0,
        fit.predictive,
        lambda: laplace,
    )


def _ranked(sample: Observations, seed: int) -> tuple[list[Candidate], list[str]]:
    found, notes = [], _remarks(sample)
    for family, suits in FAMILIES:
        if suits(sample):
            try:
                found.append(candidate(family, sample, seed))
            except InputError as error:
                notes.append(f"{family.name} was left out: {error}")
    if suits_mixtures(sample):
        found.append(mixture(sample, seed))
    if not found:
        raise InputError("no family can be fitted to these values")
    found.sort(key=lambda c: c.bic)
    weights = score_weights([c.bic for c in found], "bic").tolist()
    return [replace(c, weight=w) for c, w in zip(found, weights, strict=True)], notes


def _remarks(sample: Observations) -> list[str]:
    notes = []
    if sample.coarse and sample.support != "counts":
        notes.append(
            f"the values are rounded to steps of {figure(sample.step)}, so each is scored by the "
            "probability of all that rounds to it"
        )
    counts = np.sort(sample.tally.counts)
    if len(counts) > 10 and counts[-1] > max(0.05 * sample.rows, 5 * counts[-2]):
        heap = sample.tally.values[np.argmax(sample.tally.counts)]
        notes.append(f"{counts[-1] / sample.rows:.0%} of the values are exactly {figure(heap, 12)}")
    return notes
