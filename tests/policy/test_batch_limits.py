"""Limits on the batch in hand hold exactly, at the least expected loss."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from scipy import optimize, sparse, stats

import minrisk as mr
from minrisk.cli import main
from minrisk.distributions import Normal, Poisson
from minrisk.rules.batch import allocate
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import Limits
from minrisk.rules.menu import Batch
from minrisk.rules.prospects import Prospects
from minrisk.rules.rounding import assign
from minrisk.rules.space import DecisionSpace

ACTIONS = ["approve", "decline", "review"]
COSTS = {
    "approve": {"good": 0, "bad": "0.6*amount"},
    "decline": {"good": "0.1*amount", "bad": 0},
    "review": {"good": 50, "bad": 50},
}


@pytest.fixture(scope="module")
def lender(loans, quick):
    return quick(loans(600), "risk", COSTS)


def losses_of(decided):
    p, amount = decided["p_bad"].to_numpy(), decided["amount"].to_numpy()
    return np.column_stack([0.6 * amount * p, 0.1 * amount * (1 - p), 50 + 0 * p])


def quantities(dist, loss, limits, whole=False, **columns):
    table = mr.read_table(pl.DataFrame({"row": range(len(dist)), **columns}))
    space = DecisionSpace("demand", whole=whole, floor=0.0)
    rows = Prospects(dist, loss, {}, Limits((), space), {})
    counted = np.ones(len(dist), bool)
    return allocate(Batch([rows], loss.best(dist), table, Limits.of(limits, space, table), counted))


def test_the_places_go_to_the_rows_that_save_most():
    losses = np.column_stack([[9, 7, 4, -1], np.zeros(4)])
    found = assign(losses, np.array([[[0.0, 1]] * 4]), np.array([2.0]))
    assert (found.choice.tolist(), found.prices.tolist()) == ([1, 1, 0, 0], [4])


def test_a_price_on_each_unit_moves_the_quantile():
    loss = mr.UnderOver(under=4, over=1)
    found = quantities(Normal([100, 100], 400), loss, "total(decision) <= 200")
    assert found.codes == pytest.approx([100, 100], abs=0.02)
    assert 200 - 1e-5 < found.codes.sum() <= 200
    assert found.limits[0].worth == pytest.approx(1.5, abs=1e-3)


@pytest.mark.parametrize("total", [0, 30, 250, 400, 1e6])
def test_quantities_are_those_of_one_price(total):
    mean, sd = np.array([100, 50, 20, 130.0]), np.array([30, 5, 4, 10.0])
    loss, exactly = mr.Squared(), [f"total(decision) <= {total}", f"total(decision) >= {total}"]
    price = optimize.brentq(lambda p: (mean - p).clip(0).sum() - total - 1e-9, -1e7, 1e3)
    found = quantities(Normal(mean, sd**2), loss, exactly)
    assert found.codes == pytest.approx((mean - price).clip(0), abs=0.05 + 1e-3 * total)
    assert found.codes.sum() == pytest.approx(total, rel=1e-11, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_whole_orders_equal_brute_force(seed):
    rng, loss = np.random.default_rng(seed), mr.UnderOver(under=4, over=1)
    dist, size, cap = Poisson(rng.uniform(1, 6, 4)), rng.integers(1, 6, 4), rng.integers(2, 7, 4)
    limits = [
        "total(size*decision) <= 25",
        "count(decision > 0) <= 3",
        "count(decision > cap) <= 1",
    ]
    found = quantities(dist, loss, limits, whole=True, size=size, cap=cap)
    every = np.array(list(itertools.product(range(11), repeat=4)))
    every = every[(every @ size <= 25) & ((every > 0).sum(1) <= 3) & ((every > cap).sum(1) <= 1)]
    y = np.arange(60)[:, None, None]
    table = np.sum(stats.poisson.pmf(y, dist.mean()) * loss(np.arange(11)[:, None], y), axis=0)
    assert found.expected_loss == pytest.approx(table[every, range(4)].sum(axis=1).min())
    assert found.codes.tolist() in every.tolist()


@pytest.mark.parametrize("seed", range(12))
def test_decisions_equal_brute_force(lender, loans, seed):
    rng, rows = np.random.default_rng(seed), loans(7, seed + 1)
    amount, west = rows["amount"].to_numpy(), (rows["region"] == "west").to_numpy()
    every = np.array(list(itertools.product(range(3), repeat=7)))
    n, money = rng.integers(3), float(rng.integers(500, 4000))
    keeps = {
        f"count(decision=review) <= {n}": (every == 2).sum(1) <= n,
        f"total(amount | decision=approve) <= {money}": (every == 0) @ amount <= money,
        "share(decision=decline) <= 60%": (every == 1).mean(1) <= 0.6,
        "count(decision=approve and region!=west) >= 1": ((every == 0) & ~west).sum(1) >= 1,
        "mean(amount | decision=decline) <= 1500": (every == 1) @ (amount - 1500) <= 0,
    }
    limits = rng.permutation(list(keeps))[: 1 + seed % 4].tolist()
    totals = losses_of(lender.decide(rows))[range(7), every].sum(axis=1)

    def least(limits):
        return totals[np.all([totals == totals, *map(keeps.get, limits)], axis=0)].min(
            initial=np.inf
        )

    if least(limits) == np.inf:
        with pytest.raises(mr.InputError, match="on these rows"):
            lender.allocate(rows, limits)
        return
    found = lender.allocate(rows, limits)
    chosen = [ACTIONS.index(action) for action in found.table["decision"]]
    assert all(keeps[limit][every.tolist().index(chosen)] for limit in limits)
    assert found.table["expected_loss"].sum() == pytest.approx(least(limits))
    for limit, use in zip(limits, found.limits, strict=True):
        assert use.cost == pytest.approx(least(limits) - least(set(limits) - {limit}), abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("ties", [False, True])
def test_many_rows_come_within_the_stated_gap_of_the_relaxed_optimum(lender, loans, ties):
    rows = loans(3000, 1)
    rows = rows[np.arange(3000) % 25] if ties else rows
    amount, losses = rows["amount"].to_numpy(), losses_of(lender.decide(rows))
    limits = [
        "count(decision=review) <= 150",
        "total(amount | decision=approve) <= 6e5",
        "share(decision=decline) <= 0.7",
    ]
    found = lender.allocate(rows, limits)
    uses = [np.outer(amount**0, [0, 0, 1]), np.outer(amount, [1, 0, 0]), [[0, 1, 0]] * 3000]
    uses, room = np.reshape(uses, (3, -1)), [150, 6e5, 2100]
    ones = sparse.kron(sparse.eye(3000), np.ones(3))
    relaxed = optimize.linprog(losses.ravel(), uses, room, ones, np.ones(3000))
    taken = (found.table["decision"].to_numpy()[:, None] == np.array(ACTIONS)).ravel()
    assert np.all(uses @ taken <= room)
    assert found.expected_loss - found.gap == pytest.approx(relaxed.fun, rel=1e-7)
    assert found.gap < 1e-3 * relaxed.fun
    assert [use.worth for use in found.limits] == pytest.approx(-relaxed.ineqlin.marginals, 1e-2)


def test_by_makes_the_limits_hold_within_each_value(lender, loans):
    rows, limits = (
        loans(90, 2),
        ["count(decision=review) <= 2", "total(amount|decision=approve)<=5e3"],
    )
    found = lender.allocate(rows, limits, by="region")
    for (region,), own in found.table.group_by("region"):
        alone = lender.decide(rows.filter(region=region), limits=limits)
        assert own["decision"].to_list() == alone["decision"].to_list()
    assert {use.segment for use in found.limits} == {"north", "south", "west"}


def test_a_limit_with_room_changes_nothing(lender, loans):
    rows = loans(50, 3)
    found = lender.allocate(rows, "count(decision=review) <= 50")
    assert found.table.equals(lender.decide(rows))
    assert "change no decision" in str(found)


def test_fallbacks_count_and_rows_with_no_costs_do_not(lender, loans):
    rows = loans(60, 4)
    rows = rows.with_columns(score=rows["score"].scatter([0, 1, 2], None))
    decided = lender.decide(rows, fallback="review", limits="count(decision=review) <= 5")
    assert decided["decision"][:3].to_list() == ["review"] * 3
    assert (decided["decision"] == "review").sum() <= 5
    with pytest.raises(mr.InputError, match="decisions that are fixed"):
        lender.decide(rows, fallback="review", limits="count(decision=review) <= 2")
    rows = rows.with_columns(amount=rows["amount"].scatter([7], None))
    decided = lender.decide(rows, limits="total(amount | decision=approve) <= 3000")
    assert decided["decision"][7] is None
    assert 0 < decided.filter(decision="approve")["amount"].sum() <= 3000


@pytest.mark.slow
def test_orders_of_a_fitted_model_fill_the_shelf(quick):
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    table = pl.DataFrame(
        {"x": x, "margin": 1 + rng.random(500), "y": np.exp(3 + x / 4 + x[::-1] / 9)}
    )
    policy = quick(table, "y", "under=margin,over=1")
    found = policy.allocate(table[:30], "total(decision) <= 400")
    assert 399.99 < found.table["decision"].sum() <= 400
    assert found.table["decision"].min() >= 0
    more = policy.allocate(table[:30], "total(decision) <= 401")
    assert found.expected_loss - more.expected_loss == pytest.approx(found.limits[0].worth, 0.02)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("Share( Decision == 'review' ) ≤ 5 %", "share(decision=review) <= 0.05"),
        ('count("my (odd) name"="a | b and c") >= 2', "count([my (odd) name]=`a | b and c`) >= 2"),
        ("share(decision < demand) <= .1", "share(demand > decision) <= 0.1"),
        ("share(risk != decision) <= 0.1", "share(decision != risk) <= 0.1"),
        ("share(decision=>50K | income=<=50K) <= 1", "share(decision='>50K'|income='<=50K') <= 1"),
        ("count(a=1 & b=don't know) <= 1", 'count(a=1 AND b="don\'t know") <= 1'),
    ],
)
def test_spellings_of_a_limit(text, same):
    own, other = Limit.parse(text), Limit.parse(same)
    assert (own.kind, own.parts, own.at_most) == (other.kind, other.parts, other.at_most)
    assert own.value == other.value
    assert Limit.parse(str(own)) == own


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ("review <= 200", "write it as in"),
        ("count(decision=review) < 200", "<= or >="),
        ("count(decision=review) <= 2,000", "one plain number"),
        ("count(decision=review) <= 1e999", "one plain number"),
        ("count(decision=review) <= 5%", "use share"),
        ("share(decision=review) <= 5", "from 0 to 1"),
        ("count(decision=review | amount => 1000) <= 5", "write >= to compare"),
        ("count(decision=review | region=north or south) <= 5", "can't be joined by `or`"),
        ("count(decision=review) <= 5 and count(decision=approve) <= 5", "each limit on its own"),
        ("sum(amount) <= 5", "count, share, total or mean"),
        ("count(review) <= 5", "is no condition"),
        ("count(decision=review, region=west) <= 5", "join conditions"),
        ("total(decision=review) <= 5", "takes an amount"),
        ("total(__import__('os').getcwd() | decision=approve) <= 5", "out of place"),
        ("count(decision=reveiw) <= 5", "no action 'reveiw'; nearest: 'review'"),
        ("total(amont | decision=approve) <= 5", "no column 'amont'; nearest: 'amount'"),
        ("total(region | decision=approve) <= 5", "is not a number"),
        ("total(decision) <= 5", "the action is no number"),
        ("count(region=west) <= 5", "must read `decision`"),
        ("share(decision=approve | risk=bad) <= 0.1", "reads the outcome"),
        (
            ["count(decision=review) <= 5", "count(decision = review) >= 6"],
            "contradict each other$",
        ),
        (
            [
                "count(decision=review) >= 15",
                "count(decision=decline) <= 19",
                "share(decision=approve) >= 0.5",
            ],
            "limits '[^']*review[^']*' and '[^']*approve[^']*' contradict each other on these rows",
        ),
        ("count(decision=review) >= 21", "no decisions on these rows keep"),
        ([200], "a limit is text"),
    ],
)
def test_a_bad_limit_gets_one_line(lender, loans, limits, message):
    with pytest.raises(mr.InputError, match=message) as error:
        lender.decide(loans(20, 5), limits=limits)
    assert "\n" not in str(error.value)


def test_the_command_says_what_each_limit_costs(lender, loans, tmp_path, capsys):
    lender.save(model := tmp_path / "m.minrisk")
    loans(200, 6).write_csv(rows := tmp_path / "rows.csv")
    command = ["decide", str(model), str(rows), "-o", str(tmp_path / "out.csv"), "--sample", "1000"]
    command += ["--limit", "count(decision=review) <= 4", "--limit", "count(decision=approve)>=1"]
    assert main(command) == 0
    assert "One more row would save" in capsys.readouterr().err
    assert main([*command, "--by", "region", "--json"]) == 0
    said = json.loads(capsys.readouterr().out)
    assert said["actions"]["review"] == 12
    assert [use["used"] for use in said["allocation"]["limits"][:3]] == [4, 4, 4]
