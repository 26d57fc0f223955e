import gymnasium
import numpy as np
import pytest
from matplotlib.figure import Figure

import minrisk as mr
from minrisk.report.episodes import plot_returns, plot_values
from minrisk.sequential.mdp import Model, certify, evaluate, learn, plan

METHODS = ["posterior-sampling", "model", "q-learning"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.some_cases(4)
def test_each_learner_nears_the_optimum_on_frozen_lake(method, seed):
    env = gymnasium.make("FrozenLake-v1")
    run = learn(env, method=method, steps=50_000, seed=seed)
    lake = Model.from_env(env)
    assert evaluate(lake, run.policy) >= 0.95 * 0.542026
    if method == "posterior-sampling":  # with no random actions, its regret flattens
        regret = run.regret(lake)
        assert regret[-1] - regret[-10_000] < regret[10_000] / 3


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_truncation_keeps_the_future_and_termination_does_not(method, simulator):
    # Every episode is one step long. Only where it is truncated does the reward go on for ever.
    cut = simulator(Model([[[1]]], [[1]], start=[1]), limit=1)
    ended = simulator(Model([[[0]]], [[1]], ends=1, start=[1]), limit=1)
    runs = [learn(env, 0.9, method=method, steps=200) for env in (cut, ended)]
    assert [run.policy.value for run in runs] == pytest.approx([10, 1])
    assert [(run.truncated.sum(), run.terminated.sum()) for run in runs] == [(200, 0), (0, 200)]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_time_limit_does_not_make_a_learner_cash_in(method, simulator):
    model = Model([[[0], [1]]], [[3, 1]], ends=[[1, 0]], start=[1])
    policy = learn(simulator(model, limit=1), 0.9, method=method, steps=3000).policy
    assert (policy(0), policy.value) == (1, pytest.approx(10, rel=0.01))


@pytest.mark.slow
@pytest.mark.parametrize("discount", [0.99, "average"])
@pytest.mark.parametrize("method", METHODS[:2])
def test_planners_find_a_distant_reward(method, discount, simulator, river):
    for seed in range(3):
        run = learn(simulator(river), discount, method=method, steps=2000, seed=seed)
        assert run.values(river)[-1] == pytest.approx(plan(river, discount).value)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_average_reward_is_per_step_across_episodes(method, simulator):
    moves, ends = [[[0, 0], [0, 1]], [[0, 0], [0, 0]]], [[1, 0], [1, 1]]
    model = Model(moves, [[5, 0], [8, 8]], ends=ends, start=[1, 0])
    policy = learn(simulator(model), "average", method=method, steps=2000).policy
    assert (policy(0), policy.value) == (0, pytest.approx(5, rel=0.01))


@pytest.mark.slow
def test_q_learning_refuses_gains_that_differ(simulator):
    env = simulator(Model(np.eye(2)[:, None], [[0], [1]], start=[0.5, 0.5]), limit=10)
    with pytest.raises(mr.InputError, match="differs between them"):
        learn(env, "average", method="q-learning", steps=500)
    assert learn(env, "average", steps=500).policy.values == pytest.approx([0, 1])


@pytest.mark.slow
@pytest.mark.parametrize("discount", [0.9, "average"])
@pytest.mark.parametrize("method", METHODS)
def test_the_seed_fixes_all_and_units_change_nothing(method, discount, simulator):
    rng = np.random.default_rng(0)
    model = Model(
        rng.dirichlet(np.ones(4), (4, 3)), rng.integers(9, size=(4, 3)), start=np.eye(4)[0]
    )

    def actions(seed=0, **units):
        env = simulator(model, **units)
        return learn(env, discount, method=method, steps=400, seed=seed).actions.tolist()

    assert actions() == actions(scale=1e-6) == actions(scale=1e6) == actions(offset=1.7e9)
    assert actions() != actions(seed=1)


def test_regret_of_one_state_is_the_reward_missed(simulator):
    model = Model(np.ones((1, 3, 1)), [[1, 4, 2]], start=[1])
    run = learn(simulator(model), 0.9, method="q-learning", steps=300)
    assert run.regret(model) == pytest.approx(np.cumsum(4 - run.rewards))


@pytest.mark.slow
def test_tuple_states_learn_save_and_certify(tmp_path):
    env = gymnasium.make("Blackjack-v1")
    policy = learn(env, method="model", steps=5000).policy
    policy.save(tmp_path / "cards.minrisk")
    loaded = mr.load(tmp_path / "cards.minrisk")
    assert loaded((20, 10, 0)) == 0  # stick
    assert loaded.table().equals(policy.table())
    assert certify(loaded, env, horizon=20, return_range=(-1, 1), episodes=300).lower > -0.4


def test_curves_show_the_runs(simulator):
    model = Model([[[0], [0]]], [[1, 3]], ends=1, start=[1])
    runs = [learn(simulator(model), method="q-learning", steps=500, seed=s) for s in range(2)]
    [line] = plot_returns({"q": runs}, Figure().add_subplot()).lines
    assert line.get_ydata().mean() == pytest.approx(np.mean([run.rewards for run in runs]))
    learned, best = plot_values(runs[0], model, Figure().add_subplot()).lines
    assert learned.get_ydata()[-1] == best.get_ydata()[0] == 3
