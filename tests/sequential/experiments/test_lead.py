import numpy as np
import polars as pl
import pytest
from scipy import stats

from minrisk.sequential import compare
from minrisk.sequential.experiments.extremes import Extremes, rows_needed, weight
from minrisk.sequential.experiments.lead import Bets, PoissonBets, least_lead, log_evidence
from minrisk.sequential.experiments.outcomes import Outcomes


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
@pytest.mark.parametrize(
    ("leader", "rival"), [(0.3, 0.3), (0.02, 0.02), (0.97, 0.97), (0.5, 0.6), (0.5, 0.2)]
)
def test_the_expected_evidence_is_at_most_one_by_enumeration(leader, rival):
    ours, theirs = ([coin(h, n) for h in range(n + 1)] for n in (14, 9))
    lead = max(leader - rival, 0)
    evidence = np.exp([[log_evidence(a, b, lead) for b in theirs] for a in ours])
    chances = stats.binom.pmf(range(15), 14, leader), stats.binom.pmf(range(10), 9, rival)
    assert 0.1 < chances[0] @ evidence @ chances[1] <= 1


@pytest.mark.parametrize("lead", [-0.06, 0, 0.02])
@pytest.mark.parametrize("heads", [(9, 2), (17, 6), (120, 90), (194, 183), (199, 193)])
def test_the_search_finds_the_least_wealth_on_a_grid(heads, lead):
    leader, rival = (coin(each, 200) for each in heads)
    stakes = 2.0 ** np.arange(-18, 12.1, 0.5)
    prior = (1 + (np.log(4 * stakes) / 3) ** 2) ** -2.0
    prior /= prior.sum()
    least = np.inf
    for low, high, ups, downs in Bets.pairings:
        m = np.linspace(low, high, 1500)[:, None]
        m = m[(m >= -lead) & (m <= 1 - lead)][:, None]
        up, down = (
            np.exp(np.minimum(wins * np.log1p(stakes) - 200 * np.log1p(stakes * mean), 300))
            for wins, mean in ((heads[0], m + lead), (200 - heads[1], 1 - m))
        )
        wealth = (up[:, ups] * down[:, downs]) @ prior + (up @ prior) * (down @ prior)
        least = min(least, np.log(wealth.min(initial=np.inf) / 2))
    assert least - 0.01 < log_evidence(leader, rival, lead) <= least + 1e-9


@pytest.mark.parametrize("heads", [(3, 1), (40, 37), (40, 2)])
def test_evidence_never_rises_with_the_lead(heads):
    games = [coin(each, 40) for each in heads]
    assert np.diff([log_evidence(*games, d) for d in np.linspace(-1, 1, 61)]).max() < 1e-6


def test_matched_stakes_bet_on_the_difference():
    """Near 0 they are the larger ones, which the fee for a range read from rows relies on."""
    _, _, ups, downs = Bets.pairings[0]
    assert np.all(downs >= ups)
    game = coin(1, 1)
    gain, loss = np.expm1(game.above(0)), -np.expm1(game.below(0))
    assert loss[downs][gain < 0.8] == pytest.approx(gain[gain < 0.8], rel=0.19)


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


@pytest.mark.parametrize(("arms", "alpha"), [(2, 0.5), (2, 0.05), (50, 0.05), (2, 1e-6)])
def test_an_end_is_seldom_taken_for_a_common_one(arms, alpha):
    needed = rows_needed(arms, alpha)
    unseen = stats.binom.pmf(0, needed, 1 / 30)
    crowded = arms * np.exp(-needed * stats.entropy([0.1, 0.9], [1 / 30, 29 / 30]))
    assert 2 * (unseen + crowded) / alpha + (0.95 * (1 + 1 / needed)) ** 2 < 1


@pytest.mark.slow
@pytest.mark.parametrize("refunds", [0, 0.001, 0.01, 0.5])
def test_all_the_ranges_of_an_experiment_share_the_risk(refunds):
    """Outcomes are 1, 0 or a refund, so the low end may be common first and a record later."""
    rng, needed, spent = np.random.default_rng(0), rows_needed(2, 0.5), []
    for _ in range(150):
        y = np.where(rng.random(8000) < refunds, -rng.random(8000), rng.random(8000) < 0.5)
        shares = {}
        for n in np.geomspace(2 * needed, len(y), 25).astype(int):
            rows = Outcomes(np.arange(n) % 2, np.ones(n), y[:n], np.zeros(n))
            extremes = Extremes.of(rows, needed)
            top = 0.95 - 4 * weight(n / 2, needed)  # taken out, to leave the low end's share
            shares[extremes.limits] = max(shares.get(extremes.limits, 0), extremes.share / top)
        spent.append(sum(shares.values()))
    assert 0.2 < np.mean(spent) < 0.95


def test_the_names_of_arms_that_tie_for_an_end_play_no_part():
    y = np.random.default_rng(0).exponential([[10], [12]], (2, 1000)).clip(0, 40).ravel()
    first, second = (
        compare({"arm": np.repeat(names, 1000), "y": y}, "arm", "y").lead
        for names in (["a", "b"], ["b", "a"])
    )
    assert first == pytest.approx(second)


@pytest.mark.slow
def test_the_winner_of_a_real_test_of_spend(data):
    table = pl.read_csv(data / "hillstrom.csv")
    two = compare(table.filter(pl.col("email") != "womens_email"), "email", "spend")
    assert (two.best, two.stop) == ("mens_email", True)
    three = compare(table, "email", "spend")
    assert (three.best, three.stop, three.worse) == ("mens_email", False, ("none",))
