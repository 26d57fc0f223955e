"""scikit-learn estimators. The probabilistic ones add `predict_dist`.

    model = CountRegression().fit(X, y)
    stock, cost = minrisk.UnderOver(under=4, over=1).decide(model.predict_dist(X))

They take `sample_weight`, where a whole number equals repeated rows. Classifiers and regressors
scale their own columns, and give `coef_` and the like in your units. A penalty `alpha` on a sum
over the rows fades as rows are added.

Those with `partial_fit` and `merge` keep a summary of their rows, and parts of any size give the
same model as one fit to them all. A part may lack a class.

Trees, networks, monotone curves and Gaussian processes run a 5-fold validation as they fit, to
calibrate a classifier or to measure a regressor's errors. `fit_folds` takes your own folds. Trees
take missing cells, and category codes in `categorical_features`, and are the same on any number of
cores.

The mixtures compile a Numba kernel on first use, for complete rows from 200,000 cells times
components. `NUMBA_NUM_THREADS` sets its threads, and changes no result. `GaussianMixture` has a
floor on each component's width: half a rounded column's step; half the room that as many neighbours
take, for a heaped value; the average component's, with no more rows than columns; and 1e-7 of the
variance, where columns are exactly dependent. Unlike scikit-learn's, it is seeded, sets
`converged_` without a warning, and reads weights that sum to 1 or less as shares. Integrating out
missing cells is right when their absence depends only on the cells that are there.

The prior of `BayesianGaussianMixture` blurs groups far tighter than their column, and can miss a
rare one: use `select_mixture` for those. Its weights go as exp(-BIC / 2), for k up to 30 and a
third of the distinct rows. BIC counts Gaussians, so a skewed group takes several.
"""

from typing import TYPE_CHECKING

from minrisk.lazy import on_first_use

if TYPE_CHECKING:
    from minrisk.models.classification.bayesian_logistic import BayesianLogisticRegression
    from minrisk.models.classification.constant import ConstantClassifier
    from minrisk.models.classification.discriminant import GaussianDiscriminant
    from minrisk.models.classification.logistic import LogisticRegression
    from minrisk.models.classification.naive_bayes import NaiveBayes
    from minrisk.models.classification.neighbors import NeighborsClassifier
    from minrisk.models.classification.rule import LinearRuleClassifier
    from minrisk.models.classification.sparse import SparseLogisticRegression
    from minrisk.models.classification.transfer import TransferClassifier
    from minrisk.models.clustering.agglomerative import AgglomerativeClustering
    from minrisk.models.clustering.kmeans import KMeans
    from minrisk.models.mixture.bayesian import BayesianGaussianMixture
    from minrisk.models.mixture.choice import MixtureChoice, select_mixture
    from minrisk.models.mixture.discriminant import MixtureDiscriminant
    from minrisk.models.mixture.gaussian import GaussianMixture
    from minrisk.models.nonlinear.additive import MonotoneClassifier, MonotoneRegressor
    from minrisk.models.nonlinear.boosting import (
        BoostedClassifier,
        BoostedCountRegressor,
        BoostedRegressor,
        RobustBoostedRegressor,
    )
    from minrisk.models.nonlinear.forest import ForestClassifier, ForestRegressor
    from minrisk.models.nonlinear.gaussian_process import (
        GaussianProcessClassifier,
        GaussianProcessRegressor,
    )
    from minrisk.models.nonlinear.network import NetworkClassifier, NetworkRegressor
    from minrisk.models.nonlinear.splines import SplineFeatures
    from minrisk.models.reduction.fisher import FisherProjection
    from minrisk.models.reduction.pca import PCA
    from minrisk.models.reduction.probabilistic import ProbabilisticPCA
    from minrisk.models.reduction.random import RandomProjection
    from minrisk.models.regression.bayesian import BayesianLinearRegression
    from minrisk.models.regression.constant import ConstantRegressor
    from minrisk.models.regression.counts import CountRegression
    from minrisk.models.regression.lasso import Lasso
    from minrisk.models.regression.least_squares import LeastSquares
    from minrisk.models.regression.neighbors import NeighborsRegressor
    from minrisk.models.regression.polynomial import PolynomialRegression
    from minrisk.models.regression.rule import LinearRuleRegressor
    from minrisk.models.regression.subsets import SubsetAverage
    from minrisk.models.regression.transfer import TransferRegressor
    from minrisk.models.regression.validated import LassoCV, RidgeCV

__all__ = [
    "PCA",
    "AgglomerativeClustering",
    "BayesianGaussianMixture",
    "BayesianLinearRegression",
    "BayesianLogisticRegression",
    "BoostedClassifier",
    "BoostedCountRegressor",
    "BoostedRegressor",
    "ConstantClassifier",
    "ConstantRegressor",
    "CountRegression",
    "FisherProjection",
    "ForestClassifier",
    "ForestRegressor",
    "GaussianDiscriminant",
    "GaussianMixture",
    "GaussianProcessClassifier",
    "GaussianProcessRegressor",
    "KMeans",
    "Lasso",
    "LassoCV",
    "LeastSquares",
    "LinearRuleClassifier",
    "LinearRuleRegressor",
    "LogisticRegression",
    "MixtureChoice",
    "MixtureDiscriminant",
    "MonotoneClassifier",
    "MonotoneRegressor",
    "NaiveBayes",
    "NeighborsClassifier",
    "NeighborsRegressor",
    "NetworkClassifier",
    "NetworkRegressor",
    "PolynomialRegression",
    "ProbabilisticPCA",
    "RandomProjection",
    "RidgeCV",
    "RobustBoostedRegressor",
    "SparseLogisticRegression",
    "SplineFeatures",
    "SubsetAverage",
    "TransferClassifier",
    "TransferRegressor",
    "select_mixture",
]

__getattr__ = on_first_use(
    __name__,
    {
        "models.classification.bayesian_logistic": "BayesianLogisticRegression",
        "models.classification.constant": "ConstantClassifier",
        "models.classification.discriminant": "GaussianDiscriminant",
        "models.classification.logistic": "LogisticRegression",
        "models.classification.naive_bayes": "NaiveBayes",
        "models.classification.neighbors": "NeighborsClassifier",
        "models.classification.rule": "LinearRuleClassifier",
        "models.classification.sparse": "SparseLogisticRegression",
        "models.classification.transfer": "TransferClassifier",
        "models.clustering.agglomerative": "AgglomerativeClustering",
        "models.clustering.kmeans": "KMeans",
        "models.mixture.bayesian": "BayesianGaussianMixture",
        "models.mixture.choice": "MixtureChoice select_mixture",
        "models.mixture.discriminant": "MixtureDiscriminant",
        "models.mixture.gaussian": "GaussianMixture",
        "models.nonlinear.additive": "MonotoneClassifier MonotoneRegressor",
        "models.nonlinear.boosting": """BoostedClassifier BoostedCountRegressor BoostedRegressor
            RobustBoostedRegressor""",
        "models.nonlinear.forest": "ForestClassifier ForestRegressor",
        "models.nonlinear.gaussian_process": "GaussianProcessClassifier GaussianProcessRegressor",
        "models.nonlinear.network": "NetworkClassifier NetworkRegressor",
        "models.nonlinear.splines": "SplineFeatures",
        "models.reduction.fisher": "FisherProjection",
        "models.reduction.pca": "PCA",
        "models.reduction.probabilistic": "ProbabilisticPCA",
        "models.reduction.random": "RandomProjection",
        "models.regression.bayesian": "BayesianLinearRegression",
        "models.regression.constant": "ConstantRegressor",
        "models.regression.counts": "CountRegression",
        "models.regression.lasso": "Lasso",
        "models.regression.least_squares": "LeastSquares",
        "models.regression.neighbors": "NeighborsRegressor",
        "models.regression.polynomial": "PolynomialRegression",
        "models.regression.rule": "LinearRuleRegressor",
        "models.regression.subsets": "SubsetAverage",
        "models.regression.transfer": "TransferRegressor",
        "models.regression.validated": "LassoCV RidgeCV",
    },
)


def __dir__() -> list[str]:
    return __all__
