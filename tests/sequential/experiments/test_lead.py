import numpy as np
import pytest
from scipy import stats

from minrisk.sequential import compare
from minrisk.sequential.experiments.extremes import rows_needed, weight
from minrisk.sequential.experiments.lead import Bets, PoissonBets, least_lead, log_evidence


def coin(heads, n):
    p = np.array([heads / n])
    return Bets.of(np.array([float(n)]), p, p * (1 - p))


def proven(heads, n):
    """The arm that the totals prove best at 95%, or None."""
    leader = int(np.argmax(heads / n))
    runner_up = np.argsort(heads / n)[-2]
    gap = (heads / n)[leader] - (heads / n)[runner_up]
    share = heads.sum() / n.sum()
    if gap**2 <= 4 * share * (1 - share) * (1 / n[leader] + 1 / n[runner_up]):
        return None  # within two standard errors, far short of a verdict: skipped for speed
    games = list(map(coin, heads, n))
    evidence = (log_evidence(games[leader], game) for i, game in enumerate(games) if i != leader)
    return leader if all(each >= np.log(len(n) / 0.05) for each in evidence) else None


def first_verdict(rates, seed, chase=False):
    rng, heads, n = np.random.default_rng(seed), np.zeros(len(rates)), np.zeros(len(rates))
    sizes = np.full(len(rates), 100)
    for _ in range(100):
        heads, n = heads + rng.binomial(sizes, rates), n + sizes
        if (winner := proven(heads, n)) is not None:
            return winner
        if chase:  # freeze a lucky leader, and make the others precise
            sizes = np.where(heads / n == np.max(heads / n), 0, 300) + 1
    return None


@pytest.mark.slow
@pytest.mark.parametrize(("arms", "chase"), [(2, False), (2, True), (5, False)])
def test_equal_arms_rarely_stop_in_100_looks(arms, chase):
    stops = [first_verdict([0.1] * arms, seed, chase) is not None for seed in range(150)]
    assert np.mean(stops) <= 0.05


@pytest.mark.slow
def test_ten_against_thirteen_percent_is_found_by_10000_rows_an_arm():
    winners = [first_verdict([0.1, 0.13], seed) for seed in range(60)]
    assert winners.count(1) >= 0.9 * 60
    assert 0 not in winners


@pytest.mark.slow
@pytest.mark.parametrize(("leader", "rival"), [(0.3, 0.3), (0.02, 0.02), (0.5, 0.6), (0.5, 0.2)])
def test_the_expected_evidence_is_at_most_one_by_enumeration(leader, rival):
    ours, theirs = ([coin(h, n) for h in range(n + 1)] for n in (14, 9))
    lead = max(leader - rival, 0)
    evidence = np.exp([[log_evidence(a, b, lead) for b in theirs] for a in ours])
    chances = stats.binom.pmf(range(15), 14, leader), stats.binom.pmf(range(10), 9, rival)
    assert 0.1 < chances[0] @ evidence @ chances[1] <= 1


def test_poisson_bets_are_fair():
    events = np.arange(400)
    for flipped in False, True:
        games = [PoissonBets(count, 8.0, flipped) for count in events]
        chances = stats.poisson.logpmf(events, 8 * (0.75 if flipped else 0.25))[:, None]
        for wealth in [g.above(0.25) for g in games], [g.below(0.25) for g in games]:
            assert np.exp(chances + wealth).sum(axis=0)[:42] == pytest.approx(1)


def test_a_summary_never_wins_more_than_its_rows():
    x = np.random.default_rng(0).beta(0.5, 3, 500)
    rows = Bets.of(np.ones(500), x, np.zeros(500))
    summary = Bets.of(np.array([500.0]), x.mean(keepdims=True), x.var(keepdims=True))
    assert np.all(summary.up <= rows.up + 1e-9)
    assert np.all(summary.down <= rows.down + 1e-9)
    assert summary.up[:20] == pytest.approx(rows.up[:20], rel=1e-5)


def test_more_arms_ask_for_more_evidence():
    leader, rival = coin(1300, 10_000), coin(1000, 10_000)
    assert 0 < least_lead(leader, [rival] * 20, 0.05) < least_lead(leader, [rival], 0.05) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("tail", ["lognormal", "pareto"])
def test_a_long_tail_makes_no_false_winner(tail, lower):
    """The steady arm has the same mean, and looks better in nearly every sample."""
    stops = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        wild = rng.lognormal(-2, 2, 4000) if tail == "lognormal" else rng.pareto(1.5, 4000) / 2
        y = np.column_stack([wild, rng.uniform(0.9, 1.1, 4000)])
        tables = ({"arm": ["a", "b"] * n, "y": y[:n].ravel()} for n in (30, 200, 1000, 4000))
        stops += any(compare(t, "arm", "y", lower_is_better=lower).stop for t in tables)
    assert stops <= 1


@pytest.mark.slow
def test_a_jackpot_of_one_in_a_hundred_makes_no_false_winner():
    stops = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        y = np.column_stack([100 * (rng.random(700) < 0.01), rng.uniform(0.9, 1.1, 700)])
        tables = ({"arm": ["a", "b"] * n, "y": y[:n].ravel()} for n in (50, 368, 700))
        stops += any(compare(table, "arm", "y").stop for table in tables)
    assert stops <= 5


def test_too_few_rows_for_a_range_give_no_verdict():
    table = {"arm": ["a", "b"] * 100, "y": [0, 1.5] * 100}
    result = compare(table, "arm", "y")
    assert (result.stop, result.lead, result.limits) == (False, None, None)
    assert "368 outcomes in each arm" in result.assumptions[0]
    assert compare(table, "arm", "y", limits=(0, 2)).stop


def test_the_records_share_less_than_all_the_risk():
    needed = rows_needed(2, 0.05)
    counts = np.arange(needed, 10**6)
    weights = weight(counts, needed)
    assert weights[0] + np.sum(weights[1:] / counts[1:]) + 4 * weights[-1] < 0.96


@pytest.mark.slow
def test_a_range_read_from_the_rows_is_paid_for():
    """Against the true mean of outcomes capped at the greatest, no stake wins on average."""
    paid = []
    for x in np.random.default_rng(0).pareto(1, (1500, 8)):
        cap = x.max()
        bets = Bets.of(np.ones(8), x / cap, np.zeros(8))
        mean = np.log1p(cap) / cap
        paid.append(np.exp(bets.holding(1).below(mean)))
    assert 0.99 < np.mean(paid, axis=0).max() <= 1
