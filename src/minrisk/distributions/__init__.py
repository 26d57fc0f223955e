"""Predictive distributions, one for each row, that any loss can turn into decisions.

Each object is an array of distributions, and `dist[rows]` selects some. All have the methods of
`Distribution`. For a discrete outcome, `pdf` is its probability.
"""

from minrisk.distributions.averaged import Averaged
from minrisk.distributions.base import Distribution, Parametric
from minrisk.distributions.beta import Beta
from minrisk.distributions.binomial import BetaBinomial, Binomial
from minrisk.distributions.categorical import Categorical
from minrisk.distributions.censored import Censored
from minrisk.distributions.counts import Counts, NegativeBinomial, Poisson
from minrisk.distributions.empirical import Empirical
from minrisk.distributions.gamma import Gamma, InverseGamma
from minrisk.distributions.histogram import CountHistogram, Histogram
from minrisk.distributions.inflated import ZeroInflated
from minrisk.distributions.lognormal import LogNormal
from minrisk.distributions.mixture import Mixture, mix
from minrisk.distributions.multivariate import Multivariate
from minrisk.distributions.normal import Normal
from minrisk.distributions.numerical import Numerical, Support
from minrisk.distributions.pareto import Pareto
from minrisk.distributions.rounded import Rounded
from minrisk.distributions.student import StudentT
from minrisk.distributions.uniform import Uniform
from minrisk.distributions.weibull import Weibull

__all__ = [
    "Averaged",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "Censored",
    "CountHistogram",
    "Counts",
    "Distribution",
    "Empirical",
    "Gamma",
    "Histogram",
    "InverseGamma",
    "LogNormal",
    "Mixture",
    "Multivariate",
    "NegativeBinomial",
    "Normal",
    "Numerical",
    "Parametric",
    "Pareto",
    "Poisson",
    "Rounded",
    "StudentT",
    "Support",
    "Uniform",
    "Weibull",
    "ZeroInflated",
    "mix",
]
