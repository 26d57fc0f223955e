"""Costs that read an amount, heavy tails, rebalanced classes, and the alarm.

The loans have a standard normal x, P(bad) = 1 / (1 + exp(1.9 - 1.2 x)) and log-normal amounts.
Approving a bad one costs 0.6 of its amount, and declining a good one 0.1. The truth is taken from
20,000 new rows, with each one's known chance in place of its outcome.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import KDTree
from scipy.special import expit

import minrisk as mr

NEW_ROWS = 20_000
BY_AMOUNT = {
    "approve": {"good": 0, "bad": "0.6*amount"},
    "decline": {"good": "0.1*amount", "bad": 0},
}
FLAT = {"approve": {"good": 0, "bad": 20}, "decline": {"good": 1, "bad": 0}}
RARE = -4.1  # the intercept at which 3% are bad


def loans(rng, rows, intercept=-1.9, blind=False):
    """The table, and each row's chance of being bad. If `blind`, x has stopped telling."""
    x, amount = rng.normal(size=rows), rng.lognormal(size=rows)
    chance = expit(intercept + 1.2 * (rng.normal(size=rows) if blind else x))
    risk = np.where(rng.random(rows) < chance, "bad", "good")
    return pl.DataFrame({"x": x, "amount": amount, "risk": risk}), chance


def fit(table, loss, full, seed, **options):
    return mr.fit(
        table, "risk", loss, candidates=None if full else ["logistic"], seed=seed, **options
    )


def true_costs(policy, new, chance):
    """Each row's expected cost under the policy, and under each constant action."""

    def cost(actions):
        good, bad = (policy.loss(actions, outcome, new) for outcome in ("good", "bad"))
        return (1 - chance) * good + chance * bad

    return cost(policy.decide(new)["decision"].to_numpy()), [cost("approve"), cost("decline")]


def scoped(rows, share, full, seed):
    """A miss is any claim that is false, with no cap: of the cost or the saving, in any scope."""
    rng = np.random.default_rng(seed)
    policy = fit(loans(rng, rows)[0], BY_AMOUNT, full, seed)
    new, chance = loans(rng, NEW_ROWS)
    (ours, theirs), certificate, missed = true_costs(policy, new, chance), policy.certificate, False
    for claim in certificate, *certificate.scopes:
        inside = new["amount"].to_numpy() <= getattr(claim, "up_to", np.inf)
        cost = ours[inside].mean()
        saving = min(each[inside].mean() for each in theirs) - cost
        missed |= cost > claim.upper or saving < claim.saving.lower
    proven = certificate.scope is not None and certificate.scope.share >= share
    return {
        "missed": missed,
        f"proven for {share:.0%}": proven,
        "for all": certificate.saving.proven,
    }


def tailed(sigma, full, seed):
    """Squared loss on y = exp(0.5 x + sigma z). A miss is a printed bound below the true mean."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, 1000))
    quick = {} if full else {"candidates": ["log-bayesian-linear"], "model": "log-bayesian-linear"}
    policy = mr.fit({"x": x, "y": np.exp(0.5 * x + sigma * z)}, "y", seed=seed, **quick)
    x = rng.normal(size=1000)
    miss = policy.predict_dist({"x": x}).mean() - np.exp(0.5 * x + sigma**2 / 2)
    truth = np.mean(miss**2) + np.exp(0.5 + sigma**2) * np.expm1(sigma**2)
    heavy = policy.certificate.heavy_tail
    return {"missed": not heavy and truth > policy.certificate.upper, "called heavy": heavy}


def copied(rng, bad, good):
    return pl.concat([good, bad, bad[rng.integers(len(bad), size=len(good) - len(bad))]]), {}


def smote(rng, bad, good):
    """Chawla and others (2002): each new row lies between a real one and a near neighbour."""
    X = bad.drop("risk").to_numpy()
    first = rng.integers(len(X), size=len(good) - len(bad))
    second = KDTree(X).query(X, 6)[1][first, rng.integers(1, 6, len(first))]
    made = X[first] + rng.random((len(first), 1)) * (X[second] - X[first])
    made = pl.DataFrame(made, ["x", "amount"]).with_columns(risk=pl.lit("bad"))
    return pl.concat([good, bad, made]), {}


def undersampled(rng, bad, good):
    rate = loans(rng, 10 * NEW_ROWS, RARE)[1].mean()
    return pl.concat([good[: len(bad)], bad]), {"base_rate": {"bad": rate}}


def rebalanced(how, full, seed):
    """4,000 loans, of which 3% are bad, are balanced and shuffled. A miss costs 20."""
    rng = np.random.default_rng(seed)
    original = loans(rng, 4000, RARE)[0]
    table, options = how(rng, original.filter(risk="bad"), original.filter(risk="good"))
    policy = fit(table[rng.permutation(len(table))], FLAT, full, seed, **options)
    new, chance = loans(rng, NEW_ROWS, RARE)
    (ours, theirs), certificate = true_costs(policy, new, chance), policy.certificate
    cost, saving = ours.mean(), np.mean(theirs, axis=1).min() - ours.mean()
    return {
        "missed": cost > certificate.upper,
        "saving overstated": saving < certificate.saving.lower,
        "cost ratio": cost / true_costs(fit(original, FLAT, full, seed), new, chance)[0].mean(),
    }


def watched(full, seed):
    """A fit to 1,000 loans, then 6,000 more in six batches: as before, and changed in two ways."""
    rng = np.random.default_rng(seed)
    policy, found = fit(loans(rng, 1000)[0], BY_AMOUNT, full, seed), {}
    changes = {
        "missed": {},
        "alarm if useless": {"blind": True},
        "alarm at 30% bad": {"intercept": -1.1},
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, change in changes.items():
            batches = (loans(rng, 1000, **change)[0] for _ in range(6))
            found[name] = any(mr.watch(policy, b, Path(folder, name)).alarm for b in batches)
    return found


NEAR = {"cost ratio": (0, 1.1)}
EXPERIMENTS = {
    "loans-1000": (partial(scoped, 1000, 0.9), 500, {"proven for 90%": (0.3, 1)}),
    "loans-4000": (partial(scoped, 4000, 0.95), 500, {"proven for 95%": (0.8, 1)}),
    **{f"tail-{sigma}": (partial(tailed, sigma), 500, {}) for sigma in (0.5, 1, 1.5, 2)},
    **{
        how.__name__: (partial(rebalanced, how), 500, NEAR) for how in (copied, smote, undersampled)
    },
    "watch": (watched, 500, {"alarm if useless": (0.8, 1)}),
}
