"""From rows to a statistic, and on to a fit or a posterior, a predictive and the evidence.

    calls = GammaPoisson(3, 1).fit([4, 7, 2])
    calls.mean(), calls.interval(0.9), calls.log_evidence, calls.predictive

`fit` returns a new value, and a whole-number weight equals repeated rows. No family shifts its
origin: a gamma starts at 0. Statistics merge, so rows may come in pieces:

    family = Gaussian()
    family.fit_statistic(family.statistic([1, 2]).merge(family.statistic([3, 6])))

A prior's `fit` gives the posterior, whose `log_evidence` is of the rows just given. `update`
carries on the evidence of earlier rows too, so batches and their order don't matter. A location or
scale that you leave out is set weakly from the first rows. That flatters their evidence a little,
so state the prior in full when the evidence is what you are after.
"""

from minrisk.distributions import Support
from minrisk.families.base import Family, Fit, Smooth
from minrisk.families.belief import Belief, Conjugate, Mode
from minrisk.families.bernoulli import Bernoulli, BetaBernoulli, BetaBinomial, Binomial
from minrisk.families.beta import Beta
from minrisk.families.categorical import Categorical, DirichletCategorical
from minrisk.families.divergence import kl_divergence, negative_log_likelihood
from minrisk.families.exponential import Exponential, GammaExponential
from minrisk.families.exponential_family import ExponentialFamily, ExponentialPrior
from minrisk.families.gamma import Gamma
from minrisk.families.gaussian import Gaussian, NormalInverseGamma, NormalNormal
from minrisk.families.hypotheses import Hypotheses
from minrisk.families.inflated import ZeroInflatedNegativeBinomial, ZeroInflatedPoisson
from minrisk.families.likelihood import Likelihood
from minrisk.families.lognormal import LogNormal
from minrisk.families.multivariate import MultivariateGaussian, NormalInverseWishart
from minrisk.families.negative_binomial import NegativeBinomial
from minrisk.families.nonparametric import Empirical, Histogram, Kernel
from minrisk.families.poisson import GammaPoisson, Poisson
from minrisk.families.student import StudentT
from minrisk.families.uniform import FiniteUniform, ParetoUniform, Uniform
from minrisk.families.weibull import Weibull

__all__ = [
    "Belief",
    "Bernoulli",
    "Beta",
    "BetaBernoulli",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "Conjugate",
    "DirichletCategorical",
    "Empirical",
    "Exponential",
    "ExponentialFamily",
    "ExponentialPrior",
    "Family",
    "FiniteUniform",
    "Fit",
    "Gamma",
    "GammaExponential",
    "GammaPoisson",
    "Gaussian",
    "Histogram",
    "Hypotheses",
    "Kernel",
    "Likelihood",
    "LogNormal",
    "Mode",
    "MultivariateGaussian",
    "NegativeBinomial",
    "NormalInverseGamma",
    "NormalInverseWishart",
    "NormalNormal",
    "ParetoUniform",
    "Poisson",
    "Smooth",
    "StudentT",
    "Support",
    "Uniform",
    "Weibull",
    "ZeroInflatedNegativeBinomial",
    "ZeroInflatedPoisson",
    "kl_divergence",
    "negative_log_likelihood",
]
