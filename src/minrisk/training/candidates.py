"""The models to compare, in proportion to the table and the effort asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import Any

import numpy as np
from scipy import stats

from minrisk import models
from minrisk.arrays import Floats
from minrisk.errors import InputError, listing, no_such
from minrisk.models.nonlinear.boosting import Boosting
from minrisk.models.nonlinear.network import Network
from minrisk.models.nonlinear.validated import AllRows
from minrisk.statistics.association import residuals
from minrisk.training import settings
from minrisk.training.estimator_parts import reads_columns
from minrisk.training.members import Member
from minrisk.training.problem import Problem
from minrisk.training.score_features import score_columns
from minrisk.training.sklearn_adapter import SklearnAdapter

NO_MODEL, RULE = "no model", "prediction rule"
PROBABILISTIC, BAYESIAN = "probabilistic model", "distribution over models"
EFFORTS = ("low", "normal", "high")

# Each learns from unlabelled rows too, and is stacked only if it then beats its plain twin.
SEMI_SUPERVISED = {f"em-{name}": name for name in ("naive-bayes", "lda", "qda")}

# Enough for a few scores, whose link to the target is simple.
_FOR_SCORES = (
    "constant",
    "linear",
    "logistic",
    "regression",
    "splines",
    "boosted-trees",
    "count-trees",
)

Choices = Sequence[Any] | Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Candidate:
    """`suits` says whether it is tried without being asked for by name."""

    name: str
    approach: str
    member: Member
    suits: bool = True
    holds_rows: bool = False
    by_fold: list[Member] | None = None  # if it has been fitted already, as `member` then is
    every: AllRows | None = None  # row of a large table, which it learns from on any `client`
    client: Any = None

    @property
    def boosted(self) -> bool:
        return isinstance(self.member.estimator, Boosting)

    @property
    def stops_early(self) -> bool:
        """Whether it has a model to show whenever its time runs out."""
        return isinstance(self.member.estimator, Boosting | Network)

    @property
    def semi_supervised(self) -> bool:
        return self.name in SEMI_SUPERVISED


def choose(
    problem: Problem,
    effort: str,
    wanted: Choices | None,
    model: str | None,
    textbook: bool,
) -> list[Candidate]:
    """The best constant, the wanted candidates (by default all that suit) and `model`.

    `textbook` adds the small parametric models that a rule such as AIC is there to choose among.
    """
    if effort not in EFFORTS:
        raise no_such("effort", effort, EFFORTS)
    level = EFFORTS.index(effort)
    make = _for_classes if problem.target.has_classes else _for_numbers
    known = {candidate.name: candidate for candidate in make(problem, level, textbook or level > 1)}
    if problem.monotone:
        known = _monotone(problem, known)
    if scores := score_columns(problem.encoder):
        known = _for_scores(problem, len(scores), known)
    for name, candidate in known.items():
        # Beyond the times that they have seen, a kernel falls back to the mean and curves run wild.
        if name.endswith(("gaussian-process", "splines", "network")):
            known[name] = replace(
                candidate, member=replace(candidate.member, latest=problem.latest)
            )
    chosen = {"constant": known["constant"]}
    if problem.related is not None:
        classes = len(problem.target.classes)
        estimator = models.TransferClassifier(classes) if classes else models.TransferRegressor()
        member = Member(estimator, related=problem.related)
        chosen["transfer"] = known["transfer"] = Candidate("transfer", BAYESIAN, member)
    if isinstance(wanted, str) or hasattr(wanted, "fit"):
        wanted = [wanted]
    pairs = wanted.items() if isinstance(wanted, Mapping) else wanted or ["default"]
    for item in pairs:
        name, item = item if isinstance(item, tuple) else (type(item).__name__, item)
        if problem.monotone and not (isinstance(item, str) and item in ("default", *known)):
            raise _not_monotone(item if isinstance(item, str) else name, known)
        if not isinstance(item, str):
            while name in chosen or name in known:
                name += "'"
            chosen[name] = _users(name, item, problem)
        elif item == "default":
            chosen |= {name: each for name, each in known.items() if each.suits}
        elif item in known:
            chosen[item] = known[item]
        else:
            raise no_such("candidate", item, ["default", *known])
    if model in known:
        chosen[model] = known[model]
    elif model not in (None, *chosen, *problem.blends):
        if problem.monotone:
            raise _not_monotone(str(model), known)
        raise no_such("model", model, [*dict.fromkeys([*known, *chosen]), *problem.blends])
    return list(chosen.values())


def _monotone(problem: Problem, known: dict[str, Candidate]) -> dict[str, Candidate]:
    """The candidates that can keep the problem's directions, held to them."""
    kind = models.MonotoneClassifier if problem.target.has_classes else models.MonotoneRegressor
    kept, width = {"constant": known["constant"]}, problem.inputs.view("dense").shape[1]
    for log in ("", "log-"):
        if trees := known.get(f"{log}boosted-trees"):
            for name, knots in (("monotone-linear", 0), ("monotone-splines", 8)):
                curves = kind(monotone=problem.signs("dense"), n_knots=knots)
                suits = (trees.suits or not (log or knots)) and width + knots * problem.curved < 500
                kept[log + name] = Candidate(
                    log + name, PROBABILISTIC, Member(curves, log=bool(log)), suits
                )
    for name, candidate in known.items():
        if candidate.boosted and not candidate.member.estimator.linear_start:
            candidate.member.estimator.set_params(monotone=problem.signs("compact"))
            kept[name] = candidate
    return kept


def _for_scores(problem: Problem, scores: int, known: dict[str, Candidate]) -> dict[str, Candidate]:
    """With a score for each class, one more candidate starts from those, and only rescales them."""
    kept = {n: replace(c, suits=c.suits and n.endswith(_FOR_SCORES)) for n, c in known.items()}
    if scores == len(problem.target.classes) > 2:
        member = Member(models.TransferClassifier(scores))
        kept["rescaled-scores"] = Candidate("rescaled-scores", BAYESIAN, member)
    return kept


def _not_monotone(name: str, known: dict[str, Candidate]) -> InputError:
    return InputError(
        f"{listing([name])} is no model that --monotone can hold to a direction; "
        f"choose from {listing(known, 12)}"
    )


def _users(name: str, estimator: Any, problem: Problem) -> Candidate:
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"the candidate {listing([name])} is not a scikit-learn estimator")
    own = type(estimator).__module__.startswith("minrisk.") and hasattr(estimator, "predict_dist")
    if own:
        rows = isinstance(
            estimator,
            models.NeighborsClassifier | models.NeighborsRegressor | models.ConstantRegressor,
        )
        return Candidate(name, NO_MODEL if rows else PROBABILISTIC, Member(estimator), True, rows)
    view = "table" if reads_columns(estimator) else "dense"
    adapter = SklearnAdapter(estimator, problem.target, problem.schema)
    return Candidate(name, PROBABILISTIC, Member(adapter, view))


def _for_classes(problem: Problem, effort: int, textbook: bool) -> Iterator[Candidate]:
    n, width = problem.inputs.view("dense").shape
    classes, categorical = len(problem.target.classes), problem.inputs.categorical
    columns = 1 if classes == 2 else classes
    some = bool(problem.inputs.encoded.features)
    flexible = some and n >= 30
    # The mean of a class of one or two rows would be those rows.
    tiny = bool(np.bincount(problem.y).min() < 3)
    pooled = some and not tiny
    budget = (0.25, 1, 10)[effort]

    yield Candidate("constant", NO_MODEL, Member(models.ConstantClassifier()))
    near = Member(models.NeighborsClassifier())
    yield Candidate("neighbours", NO_MODEL, near, some and n <= 5000 * budget, holds_rows=True)
    yield Candidate("linear-rule", RULE, Member(models.LinearRuleClassifier()), some)
    bayes = Member(models.NaiveBayes(categorical or None), "compact")
    yield Candidate("naive-bayes", PROBABILISTIC, bayes, pooled, tiny)
    lda, qda = (Member(models.GaussianDiscriminant(form)) for form in ("tied", "full"))
    yield Candidate("lda", PROBABILISTIC, lda, pooled and width <= min(n / 2, 1000), tiny)
    roomy = np.bincount(problem.y).min() > 2 * width
    yield Candidate(
        "qda", PROBABILISTIC, qda, pooled and roomy and width <= 200 and not categorical, tiny
    )
    if problem.unlabelled is not None:
        spare, forms = len(problem.unlabelled), {"lda": "tied", "qda": "full"}
        useful = pooled and spare >= n / 2 and n <= 5000 * budget
        yield Candidate("em-naive-bayes", PROBABILISTIC, bayes, useful, tiny)
        for name, form in forms.items():
            room = width <= min(100, spare / (10 * classes if form == "full" else 4))
            member = Member(models.GaussianDiscriminant(form, posterior=True))
            suits = useful and room and (form == "tied" or not categorical)
            yield Candidate(f"em-{name}", PROBABILISTIC, member, suits, tiny)
    mixtures = Member(models.MixtureDiscriminant(random_state=problem.seed))
    plenty = np.bincount(problem.y).min() >= 20 * width
    few_numbers = some and width <= 12 and not categorical and n <= 1000 * budget
    yield Candidate("mixtures", PROBABILISTIC, mixtures, few_numbers and plenty)
    sparse = Member(models.SparseLogisticRegression())
    yield Candidate("lasso", PROBABILISTIC, sparse, flexible and (textbook or width > n / 2))
    yield Candidate("logistic", PROBABILISTIC, Member(models.LogisticRegression()), some)
    yield Candidate(
        "bayesian-logistic", BAYESIAN, Member(models.BayesianLogisticRegression()), some
    )
    curves = Member(models.BayesianLogisticRegression(), basis=models.SplineFeatures(6))
    terms = (width + 6 * problem.curved) * columns
    small = problem.curved > 0 and terms < min(n, 600) and n * terms**2 < 5e8 * budget
    yield Candidate("splines", BAYESIAN, curves, flexible and small)
    process = Member(models.GaussianProcessClassifier(**settings.process(problem, effort)))
    yield Candidate("gaussian-process", BAYESIAN, process, flexible and n <= 6000 * budget)
    for name, options, suits in settings.portfolio(problem, effort, columns):
        trees = Member(models.BoostedClassifier(**options), "compact")
        yield Candidate(name, PROBABILISTIC, trees, flexible and suits)
    network = Member(models.NetworkClassifier(**settings.network(problem, effort)))
    yield Candidate(
        "network", PROBABILISTIC, network, flexible and effort > 0 and n >= 200 and width <= 1000
    )
    forest = models.ForestClassifier(n_estimators=(100, 200, 500)[effort], **problem.tree_options)
    # Each of a forest's many leaves pays for every input, though its split sees few of them.
    narrow = len(problem.inputs.encoded.features) <= 1000 * budget
    suits = flexible and effort > 1 and narrow and n * columns <= 6000 * budget
    yield Candidate("forest", PROBABILISTIC, Member(forest, "compact"), suits)


def _for_numbers(problem: Problem, effort: int, textbook: bool) -> Iterator[Candidate]:
    n, width = problem.inputs.view("dense").shape
    some, counts = bool(problem.inputs.encoded.features), problem.target.task == "count"
    flexible, budget = some and n >= 30, (0.25, 1, 10)[effort]
    # The work of a line fitted by iteration grows with the cube of the columns.
    lines = width <= max(n, (1000, 1000, 2500)[effort])

    yield Candidate("constant", NO_MODEL, Member(models.ConstantRegressor()), holds_rows=True)
    near = Member(models.NeighborsRegressor(int(np.clip(np.sqrt(n) / 2, 1, 50))))
    yield Candidate("neighbours", NO_MODEL, near, some and n <= 5000 * budget, holds_rows=True)
    if problem.loss.allows_any_number and not problem.loss.columns:
        rule = Member(models.LinearRuleRegressor(problem.loss))
        yield Candidate("linear-rule", RULE, rule, some and lines)
    yield Candidate("least-squares", PROBABILISTIC, Member(models.LeastSquares()), width < n / 2)
    for degree, name in enumerate(("quadratic", "cubic"), start=2):
        few = textbook and comb(width + degree, degree) < min(n / 5, 300)
        yield Candidate(name, PROBABILISTIC, Member(models.PolynomialRegression(degree)), few)
    for name, penalised in (("ridge", models.RidgeCV), ("lasso", models.LassoCV)):
        member = Member(penalised(random_state=problem.seed))
        suits = flexible and width <= 1000 and (textbook or (name == "lasso" and width > n / 10))
        yield Candidate(name, PROBABILISTIC, member, suits)
    subsets = Member(models.SubsetAverage(random_state=problem.seed))
    yield Candidate("subsets", BAYESIAN, subsets, textbook and width <= min(15, n / 2))
    if counts:
        yield Candidate("count-regression", PROBABILISTIC, Member(models.CountRegression()), lines)
        trees = models.BoostedCountRegressor(**settings.boosting(problem, effort))
        yield Candidate("count-trees", PROBABILISTIC, Member(trees, "compact"), flexible)
    robust = models.RobustBoostedRegressor(**settings.boosting(problem, effort))
    yield Candidate(
        "robust-trees", PROBABILISTIC, Member(robust, "compact"), flexible and _heavy(problem)
    )

    logged = flexible and problem.y.min() > 0 and _log_helps(problem)
    for log in (False, True) if problem.y.min() > 0 else (False,):
        prefix, fits = ("log-", logged) if log else ("", True)
        linear = Member(models.BayesianLinearRegression(), log=log)
        yield Candidate(prefix + "bayesian-linear", BAYESIAN, linear, fits)
        fits = fits and flexible
        curves = Member(models.BayesianLinearRegression(), log=log, basis=models.SplineFeatures())
        small = problem.curved > 0 and width + 8 * problem.curved < 1000
        yield Candidate(prefix + "splines", BAYESIAN, curves, fits and small)
        process = Member(
            models.GaussianProcessRegressor(**settings.process(problem, effort)), log=log
        )
        suits = fits and n <= 50_000 * budget
        yield Candidate(prefix + "gaussian-process", BAYESIAN, process, suits)
        # The slower models are tried on the likelier scale alone.
        likelier = fits and lines and (log == logged or effort > 1)
        for name, options, suits in settings.portfolio(problem, effort):
            boosted = models.BoostedRegressor(**options)
            suits = fits if name == "boosted-trees" else likelier and suits
            yield Candidate(prefix + name, PROBABILISTIC, Member(boosted, "compact", log), suits)
        network = Member(models.NetworkRegressor(**settings.network(problem, effort)), log=log)
        suits = likelier and effort > 0 and n >= 200 and width <= 1000
        yield Candidate(prefix + "network", PROBABILISTIC, network, suits)
    forest = models.ForestRegressor(n_estimators=(100, 100, 400)[effort], **problem.tree_options)
    yield Candidate("forest", PROBABILISTIC, Member(forest, "compact"), flexible and effort > 1)


def _misses(problem: Problem, y: Floats) -> Floats:
    return residuals(problem.inputs.view("dense"), y[:, None])[:, 0]


def _log_helps(problem: Problem) -> bool:
    """Whether a line fits the target's logarithm clearly better, the Jacobian counted."""
    y = problem.y
    plain, logged = np.std(_misses(problem, y)), np.std(_misses(problem, np.log(y)))
    return bool(logged * np.exp(np.mean(np.log(y))) < 0.97 * plain)


def _heavy(problem: Problem) -> bool:
    """Whether a few wild targets dominate the squared error."""
    misses = _misses(problem, problem.y)
    return bool(np.ptp(misses) > 0 and stats.kurtosis(misses / np.ptp(misses)) > 8)
