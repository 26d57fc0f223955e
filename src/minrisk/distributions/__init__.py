"""Predictive distributions, one for each row, that any loss can turn into decisions."""

from minrisk.distributions.base import Distribution, Parametric
from minrisk.distributions.categorical import Categorical
from minrisk.distributions.censored import Censored
from minrisk.distributions.counts import Counts, NegativeBinomial, Poisson
from minrisk.distributions.empirical import Empirical
from minrisk.distributions.lognormal import LogNormal
from minrisk.distributions.mixture import Mixture, mix
from minrisk.distributions.normal import Normal
from minrisk.distributions.rounded import Rounded
from minrisk.distributions.student import StudentT

__all__ = [
    "Categorical",
    "Censored",
    "Counts",
    "Distribution",
    "Empirical",
    "LogNormal",
    "Mixture",
    "NegativeBinomial",
    "Normal",
    "Parametric",
    "Poisson",
    "Rounded",
    "StudentT",
    "mix",
]
