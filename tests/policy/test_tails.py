"""A capped bound is called a bound on the mean only where the tail allows it."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from minrisk.training.tails import Tail


def pareto(index, n=10_000):
    return ((np.arange(n) + 0.5) / n) ** -index


@pytest.mark.parametrize("index", [0.3, 0.7, 1.2])
def test_the_index_of_a_pareto_tail(index):
    tail = Tail.of(pareto(index))
    assert tail.index == approx(index, rel=0.02) and tail.heavy == (index > 0.9)
    assert Tail.of(1e6 * pareto(index)).index == approx(tail.index)
    assert tail.raised_to(2, 3).index == approx(Tail.of(3 * pareto(index) ** 2).index)


@pytest.mark.parametrize("rows", [3000, 10**6])
@pytest.mark.parametrize("index", [0.5, 0.85])
def test_what_lies_beyond_the_cap_is_within_three_unseen_rows(index, rows):
    cap = Tail.of(pareto(index)).cap(rows)
    beyond = cap ** (1 - 1 / index) * index / (1 - index)
    assert beyond <= 3.1 * cap / rows


def test_a_cluster_of_large_costs_is_no_heavy_tail():
    rng = np.random.default_rng(0)
    assert not Tail.of(np.append(rng.random(970), 1000 + rng.random(30))).heavy


def skewed(sigma, n=1000):
    x, z = np.random.default_rng(0).normal(size=(2, n))
    return pl.DataFrame({"x": x, "y": np.exp(0.5 * x + sigma * z)})


@pytest.mark.slow
def test_a_heavy_tail_gets_what_does_hold(quick):
    policy = quick(skewed(2), "y")
    certificate = policy.certificate
    said = str(certificate)
    assert certificate.heavy_tail and certificate.to_dict()["heavy_tail"]
    assert "can't be bounded" in said and "capped mean" in said and "--loss absolute" in said
    assert "these decisions cost at most" not in said
    over = certificate.rows_over_cap
    assert certificate.share_over_cap == approx(stats.beta.ppf(0.95, over + 1, 250 - over))
    assert quick(skewed(2), "y", "absolute").certify(skewed(2), "squared").heavy_tail


@pytest.mark.slow
def test_a_light_tail_keeps_its_bound_and_more_rows_raise_the_cap(quick, sales):
    policy = quick(sales(1000), "y")
    assert not policy.certificate.heavy_tail
    assert policy.certificate.cap == policy.decider.main.loss_range.most
    many = policy.certify(sales(20_000, 1))
    assert many.cap > 2 * policy.certificate.cap and many.upper < 1.04 * many.estimate


@pytest.mark.slow
def test_new_rows_can_show_that_the_bound_is_not_of_the_mean(quick, sales):
    wild = sales(500, 1).with_columns(y=pl.col("y") + 300 * (pl.int_range(500) < 2))
    assert quick(sales(1000), "y").certify(wild).heavy_tail


def test_a_plateau_does_not_hide_a_few_very_large_costs():
    assert Tail.of(np.append(np.linspace(1, 1.2, 730), 2 * pareto(2, 20))).heavy


@pytest.mark.slow
def test_a_tail_of_groups_is_seen(quick):
    rng, shop = np.random.default_rng(0), np.repeat(np.arange(200), 20)
    y = np.exp(2 * stats.norm.ppf((shop + 0.5) / 200)) + rng.normal(size=4000)
    table = pl.DataFrame({"shop": shop, "x": rng.normal(size=4000), "y": y})
    assert quick(table, "y", group="shop").decider.main.loss_range.tail.heavy


def test_new_costs_on_a_heavy_amount_are_called_so(quick, loans):
    table = loans(1000).with_columns(amount=pareto(1.2, 1000))
    costs = {"approve": {"good": 0, "bad": "amount"}, "decline": {"good": "amount/5", "bad": 0}}
    assert quick(table, "risk", independent=True).certify(table, costs).heavy_tail


def test_the_few_rows_that_lose_to_a_rival_make_no_heavy_tail(quick):
    x, z = np.random.default_rng(0).normal(size=(2, 2000))
    policy = quick(pl.DataFrame({"x": x, "y": 12 * x + z * np.exp(0.2 * z)}), "y")
    seen = policy.decider.main.loss_range
    assert all(tail.index <= seen.tail.index for tail in seen.excess.values())
    assert policy.certificate.saving.proven
