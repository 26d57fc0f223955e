import gymnasium
import numpy as np
import pytest
from scipy import stats

import minrisk as mr
from minrisk.sequential.mdp import Model, certify, learn, plan


def lake():
    env = gymnasium.make("FrozenLake-v1")
    return env, plan(Model.from_env(env))


@pytest.mark.slow
@pytest.mark.parametrize("risk", [0.01, 0.2])
def test_coverage_when_a_disaster_is_often_unseen(risk, simulator):
    # Each step pays 1, and may lead to a last step that costs 30.
    moves = np.array([[1 - risk, risk], [0, 0]])
    model = Model(moves[:, None], [[1], [-30]], ends=[[0], [1]], start=[1, 0])
    truth = sum((np.linalg.matrix_power(0.9 * moves, t) @ [1, -30])[0] for t in range(4))
    env, policy = simulator(model), plan(model, 0.9)
    options = {"episodes": 20, "confidence": 0.8, "horizon": 4, "reward_range": (-30, 1)}
    made = [certify(policy, env, seed=seed, **options) for seed in range(200)]
    assert np.mean([each.lower > truth for each in made]) <= 0.2
    assert np.mean([each.estimate for each in made]) == pytest.approx(truth, abs=0.5)
    assert len({(each.low, each.high) for each in made}) == 1


@pytest.mark.slow
def test_coverage_where_the_bound_is_tight(simulator):
    coin = Model([[[0, 0.6]], [[0, 0]]], [[0], [1]], ends=[[0.4], [1]], start=[1, 0])
    options = {"episodes": 30, "confidence": 0.8, "horizon": 2, "return_range": (0, 1)}
    made = [certify(lambda _: 0, simulator(coin), seed=seed, **options) for seed in range(300)]
    assert 0.1 < np.mean([each.lower > 0.6 for each in made]) <= 0.2 + 2 * 0.023


def test_wins_on_frozen_lake_get_the_clopper_pearson_bound():
    env, policy = lake()
    made = certify(policy, env, discount=1, episodes=200)
    wins = round(200 * made.estimate)
    assert (made.low, made.high, made.horizon) == (0, 1, 100)
    assert made.lower == pytest.approx(stats.beta.ppf(0.05, wins, 201 - wins), abs=1e-6)
    assert 0 < made.truncated < 200 - wins


def test_the_horizon_cuts_an_endless_episode():
    env = gymnasium.make("CliffWalking-v1")
    made = certify(lambda _: 0, env, horizon=7, episodes=5)
    assert (made.estimate, made.truncated, made.low, made.high) == (-7, 5, -700, -1)
    with pytest.raises(mr.InputError, match="give a horizon"):
        certify(lambda _: 0, env)


def test_seeds_are_fresh_and_repeatable(simulator, river):
    env = simulator(river, limit=5)
    policy = learn(env, steps=100, seed=3).policy
    first, again = (
        certify(policy, env, reward_range=(0, 1), horizon=5, episodes=50, seed=3) for _ in "ab"
    )
    assert first == again
    assert len(set(env.seeds)) == 1 + 50


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_units_scale_the_certificate(scale, simulator, river):
    def lower(unit):
        env = simulator(river, scale=unit)
        return (
            certify(plan(river), env, reward_range=(0, unit), horizon=30, episodes=50).lower / unit
        )

    assert lower(scale) == pytest.approx(lower(1), rel=1e-6)


def test_a_range_is_never_guessed():
    env, policy = lake()
    doubled = gymnasium.wrappers.TransformReward(env, lambda reward: 2 * reward)
    with pytest.raises(mr.InputError, match="a wrapper may change them"):
        certify(policy, doubled)
    with pytest.raises(mr.InputError, match="a reward of 2 is outside"):
        certify(policy, doubled, reward_range=(0, 1))
    with pytest.raises(mr.InputError, match=r"a return of .* is outside"):
        certify(policy, doubled, return_range=(0, 1))
    with pytest.raises(mr.InputError, match="two finite numbers"):
        certify(policy, doubled, reward_range=(-np.inf, np.inf))
    with pytest.raises(mr.InputError, match="stops at 100 steps"):
        certify(policy, env, horizon=101)


def test_an_inherited_table_is_not_trusted_for_a_new_step():
    lake = type(gymnasium.make("FrozenLake-v1").unwrapped)

    class Thin(lake):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, reward - 1e6 * (self.np_random.random() < 1e-5), *rest

    with pytest.raises(mr.InputError, match="give reward_range"):
        certify(lambda state: 1, Thin(), horizon=20, episodes=20)
