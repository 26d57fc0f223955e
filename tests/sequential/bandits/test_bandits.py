import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import minrisk as mr
from minrisk import distributions as d
from minrisk import families as f
from minrisk.report.regret import plot_regret
from minrisk.sequential import UCB, EpsilonGreedy, LinearThompson, Thompson, regret

RULES = [EpsilonGreedy, UCB, Thompson]
COINS = d.Binomial(1, [0.2, 0.3, 0.6])
WORLDS = [
    (f.BetaBernoulli(), COINS),
    (f.BetaBinomial(trials=4), d.Binomial(4, [0.2, 0.3, 0.5])),
    (f.GammaPoisson(), d.Poisson([1, 2, 4])),
    (f.GammaExponential(), d.Gamma(1, [1, 0.8, 0.3])),
    (f.NormalNormal(1.0), d.Normal([0, 0.3, 1], 1)),
    (f.NormalInverseGamma(), d.Normal([0, 0.3, 1], 1)),
    (f.DirichletCategorical(classes=[0, 1, 2]), d.Binomial(2, [0.2, 0.3, 0.6])),
    (f.ParetoUniform(scale=0.5), d.Uniform(0, [1, 1.5, 3])),
]


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("prior", "truth"), WORLDS, ids=lambda x: getattr(x, "name", ""))
def test_every_rule_learns_every_family_and_resumes_from_its_file(rule, prior, truth, tmp_path):
    bandit = rule(["a", "b", "c"], prior)
    lost = regret(bandit, truth, 1500, batch=50)
    assert lost[-1] < 0.25 * 1500 * (truth.mean().max() - truth.mean().mean())
    bandit.save(tmp_path / "b")
    again = mr.load(tmp_path / "b")
    assert np.array_equal(*(regret(b, truth, 100, batch=20) for b in (bandit, again)))


@pytest.mark.parametrize(
    "prior",
    [
        f.BetaBernoulli(2, 3),
        f.BetaBinomial(trials=3),
        f.GammaPoisson(2, 1),
        f.GammaExponential(2, 1),
        f.NormalInverseGamma(0, 1, 2, 3),
        f.ParetoUniform(scale=0.5),
    ],
)
def test_batches_give_the_familys_own_posterior(prior):
    rng = np.random.default_rng(0)
    arms, rewards, bandit = rng.integers(2, size=60), rng.integers(2, size=60), Thompson(2, prior)
    for part in np.split(np.arange(60), [1, 1, 25]):
        bandit.update(arms[part], rewards[part])
    for arm, posterior in enumerate(bandit.beliefs.posteriors):
        direct = prior.fit(rewards[arms == arm])
        assert posterior.mean() == pytest.approx(direct.mean())
        assert posterior.var() == pytest.approx(direct.var())


@pytest.mark.parametrize("size", [50, 5000])
def test_thompson_plays_an_arm_as_often_as_it_is_best(size):
    bandit = Thompson(2).update([0, 1], [0, 1])  # Beta(2, 1) beats Beta(1, 2) with chance 5/6
    assert np.mean([bandit.choose(size) for _ in range(100)]) == pytest.approx(5 / 6, abs=0.015)


def test_epsilon_is_the_share_explored():
    bandit = EpsilonGreedy(4, epsilon=0.2).update(range(4), [0, 3, 1, 2])
    shares = np.bincount(bandit.choose(40_000)) / 40_000
    assert shares == pytest.approx([0.05, 0.85, 0.05, 0.05], abs=0.006)


@pytest.mark.parametrize("size", [1, 7, 500, 3001])
def test_a_ucb_batch_equals_choices_made_one_by_one(size):
    rng = np.random.default_rng(size)
    arms = rng.integers(5, size=80)
    y = rng.normal(arms / 5)
    n, means = np.bincount(arms), np.bincount(arms, y) / np.bincount(arms)
    variances = np.maximum([y[arms == arm].var() for arm in range(5)], y.var())
    plays = np.zeros(5, int)
    for _ in range(size):
        plays[np.argmax(means + np.sqrt(2 * variances * np.log(80) / (n + plays)))] += 1
    assert np.array_equal(np.bincount(UCB(5).update(arms, y).choose(size), minlength=5), plays)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_units_and_offsets_change_no_choice(rule, scale, shift):
    def run(scale, shift):
        truth = d.Normal(shift + scale * np.array([0, 0.3, 0.5]), scale**2)
        bandit = rule(3, f.NormalInverseGamma() if rule is Thompson else None)
        regret(bandit, truth, 400, batch=20)
        return bandit.rewards.count

    assert np.array_equal(run(scale, shift), run(1, 0))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("prior", [None, f.NormalInverseGamma(), f.GammaPoisson()])
def test_rewards_that_are_all_zero_favour_no_arm(rule, prior):
    bandit = rule(3, prior).update([0, 1, 2] * 5, np.zeros(15))
    assert np.bincount(bandit.choose(900)).min() > 150


def test_the_seed_fixes_the_choices():
    first, same, other = (Thompson(5, seed=seed).choose(40) for seed in (1, 1, 2))
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


def test_worth_can_prefer_short_waits():
    bandit = Thompson(2, f.GammaExponential(), worth=lambda p: p["rate"])
    regret(bandit, d.Gamma(1, [1, 3]), 500, batch=20)
    assert bandit.rewards.count[1] > 400


def test_a_refused_batch_changes_nothing():
    bandit = Thompson(["a", "b"])
    for arms, rewards, cause in (
        (["a", "c"], [1, 0], "no arm 'c'"),
        (["a", "b"], [1, 2.5], "not 0 or 1"),
        (["a", "b"], [1, np.nan], "finite"),
        ([["a"], ["a", "b"]], [1, 0], "flat list"),
        (["a", "b"], [1], "one reward for each"),
    ):
        with pytest.raises(mr.InputError, match=cause):
            bandit.update(arms, rewards)
    assert not bandit.rewards.count.any()


def lines(X):
    return d.Normal(X @ [[1, -1, 0], [0, 0.5, -1]] + [0, 0, 0.5], 1)


def test_contexts_are_learned_and_saved(tmp_path):
    X, bandit = np.random.default_rng(0).normal(size=(3000, 2)), LinearThompson(["a", "b", "c"])
    lost = regret(bandit, lines, X, batch=100)
    assert (
        lost[-1] - lost[-1001] < 0.02 * regret(LinearThompson(3), lines, X[:1000], batch=1000)[-1]
    )
    first = bandit.models[0]
    assert np.all(np.abs(first.coef_ - [1, 0]) < 4 * np.linalg.norm(first.coef_factor_, axis=1))
    bandit.save(tmp_path / "b")
    assert np.array_equal(mr.load(tmp_path / "b").choose(X), bandit.choose(X))


def test_contextual_choices_follow_the_posterior_in_any_units():
    rng = np.random.default_rng(0)
    X, arms, y, x = rng.normal(size=(40, 2)), np.arange(40) % 2, rng.normal(size=40), [1.0, -1.0]
    bandit = LinearThompson(2, width=1, coupled=False).update(arms, y, X)
    means = []
    for model in bandit.models:
        new = model.predict_dist([x])[0]
        scale = np.sqrt(new.scale**2 - model.variance_)
        means.append(d.StudentT(new.df, new.loc, scale).rvs(40_000, rng))
    many = np.tile(x, (100_000, 1))
    chosen = bandit.choose(many)
    assert chosen.mean() == pytest.approx(np.mean(means[1] > means[0]), abs=0.02)
    moved = LinearThompson(2, width=1, coupled=False).update(
        arms, 1e-6 * y, X * [1e6, 1] + [0, 1.7e9]
    )
    assert moved.choose(many * [1e6, 1] + [0, 1.7e9]).mean() == pytest.approx(
        chosen.mean(), abs=0.02
    )


def test_coupled_draws_leave_the_best_guess_only_for_a_less_known_arm():
    rng = np.random.default_rng(0)
    X, y, rows = rng.normal(size=(200, 1)), rng.normal(size=200), np.zeros((4000, 1))
    bandit = LinearThompson(2).update([0] * 200, y + 0.02, X).update([1] * 200, y, X)
    assert not bandit.choose(rows).any()
    for _ in range(20):
        bandit.update([0] * 200, y + 0.02, X)
    assert bandit.choose(rows).mean() > 0.1


def test_constant_and_collinear_contexts_and_exact_rewards_do_no_harm():
    kind = np.arange(600) // 2 % 3
    X, arms = np.column_stack([np.eye(3)[kind], np.full(600, 0.1)]), np.arange(600) % 2
    bandit = LinearThompson(2).update(arms, 1.0 * (arms == kind % 2), X)
    assert np.array_equal(bandit.choose(X), kind % 2)
    assert bandit.models[1].predict(X) == pytest.approx(kind % 2, abs=0.02)


def test_an_arm_is_tried_in_a_context_that_it_has_not_met():
    X = np.r_[np.zeros(200), np.ones(100)][:, None]
    y = np.random.default_rng(0).normal(size=300)
    bandit = LinearThompson(2).update(np.repeat([0, 1, 1], 100), y, X)
    assert 0.2 < bandit.choose(np.ones((2000, 1))).mean() < 0.8


def test_named_contexts_are_matched_by_name():
    X = pl.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), ["u", "v"], orient="row")
    one, other = (LinearThompson(2).update([0, 1] * 45, X["u"] * X["v"], X) for _ in range(2))
    assert np.array_equal(one.choose(X), other.choose(X["v", "u"]))
    with pytest.raises(mr.InputError, match="need the columns"):
        one.choose(X.rename({"u": "w"}))


def test_the_plot_shows_mean_regret():
    runs = [regret(Thompson(3, seed=seed), COINS, 200, batch=20) for seed in range(3)]
    [line] = plot_regret({"Thompson": runs}, Figure().add_subplot()).lines
    assert line.get_ydata() == pytest.approx(np.mean(runs, axis=0))
