"""From rows to a statistic, and on to a fit or a posterior, a predictive and the evidence."""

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
