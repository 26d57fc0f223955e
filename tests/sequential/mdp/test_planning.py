import itertools
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import minrisk as mr
from minrisk.sequential.mdp import Model, evaluate, plan

METHODS = ["policy-iteration", "value-iteration"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("name", "options", "value"),
    [
        ("FrozenLake-v1", {}, 0.542026),
        ("FrozenLake-v1", {"map_name": "8x8"}, 0.414640),
        ("CliffWalking-v1", {}, -12.247898),
        ("Taxi-v4", {}, 6.327464),
    ],
)
def test_known_start_values(name, options, value, method):
    model = Model.from_env(gymnasium.make(name, **options))
    policy = plan(model, 0.99, method=method)
    assert policy.value == pytest.approx(value, abs=5e-7)
    assert evaluate(model, policy) == pytest.approx(value, abs=5e-7)


def sparse_process(seed, n=5, k=2):
    """So few moves that periodic chains and several closed classes are common."""
    rng = np.random.default_rng(seed)
    moves = np.zeros((n, k, n))
    for s, a in np.ndindex(n, k):
        targets = rng.choice(n, rng.choice([1, 1, 2]), replace=False) if seed % 2 or s else [0]
        moves[s, a, targets] = rng.dirichlet(np.full(len(targets), 3))
    return moves, rng.integers(-3, 4, (n, k)).astype(float)


def worth(moves, rewards, choices, discount):
    rows = np.arange(len(choices))
    chain, earned = moves[rows, choices], rewards[rows, choices]
    if discount != "average":
        return np.linalg.solve(np.eye(len(rows)) - discount * chain, earned)
    return np.linalg.matrix_power((chain + np.eye(len(rows))) / 2, 2**20) @ earned


@pytest.mark.slow
@pytest.mark.parametrize("discount", [0, 0.9, "average"])
def test_plans_match_enumeration(discount):
    uneven = 0
    for seed in range(60):
        moves, rewards = sparse_process(seed)
        every = itertools.product(range(2), repeat=5)
        best = np.max([worth(moves, rewards, list(each), discount) for each in every], axis=0)
        settles = discount != "average" or np.ptp(best) < 1e-7
        uneven += not settles
        for method in METHODS[: 1 + settles]:
            policy = plan(Model(moves, rewards), discount, method=method)
            assert policy.values == pytest.approx(best, abs=1e-7)
            assert worth(moves, rewards, policy.choices, discount) == pytest.approx(best, abs=1e-7)
    assert discount != "average" or uneven >= 10


@pytest.mark.parametrize("method", METHODS)
def test_a_periodic_chain_converges(method):
    cycle = Model(np.roll(np.eye(3), 1, axis=1)[:, None], [[0], [0], [6]])
    assert plan(cycle, "average", method=method).values == pytest.approx([2, 2, 2])


@pytest.mark.slow
def test_value_iteration_refuses_gains_that_differ():
    apart = Model(np.eye(2)[:, None], [[0], [1]])
    assert plan(apart, "average").values == pytest.approx([0, 1])
    with pytest.raises(mr.InputError, match="differs between states"):
        plan(apart, "average", method="value-iteration")


def test_average_reward_restarts_after_termination():
    # Ending at once pays 3 a step; going on pays 0 and then 8, so 4 a step.
    moves, rewards, ends = [[[0, 0], [0, 1]], [[0, 0], [0, 0]]], [[3, 0], [8, 8]], [[1, 0], [1, 1]]
    policy = plan(Model(moves, rewards, ends=ends, start=[1, 0]), "average")
    assert (policy(0), policy.value) == (1, pytest.approx(4))
    with pytest.raises(mr.InputError, match="give `start`"):
        plan(Model(moves, rewards, ends=ends), "average")


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("discount", [0.95, "average"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_units_and_offsets_change_no_action(scale, offset, discount, method):
    for seed in (1, 3, 5):
        moves, rewards = sparse_process(seed)
        moves = 0.99 * moves + 0.002
        plain = plan(Model(moves, rewards), discount, method=method)
        moved = plan(Model(moves, rewards * scale + offset), discount, method=method)
        assert moved.choices.tolist() == plain.choices.tolist()
        shift = offset if discount == "average" else offset / (1 - discount)
        assert (moved.values - shift) / scale == pytest.approx(plain.values, abs=1e-4)


def test_a_huge_penalty_hides_no_small_difference():
    policy = plan(Model(np.ones((1, 3, 1)), [[1, 1.0001, -1e12]], actions="abc"))
    assert policy(0) == "b"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Model([[[0.5]]], [[1]]), "sum to 0.5"),
        (lambda: Model([[[-1]]], [[1]], ends=2), "negative"),
        (lambda: Model(np.ones((2, 1, 1)), [[1, 2]]), "1 states by 2 actions"),
        (lambda: Model([[[1]]], [[np.nan]]), "finite"),
        (lambda: Model([[[1]]], [[1]], allowed=False), "no action is allowed"),
        (lambda: Model([[[1]]], [[1]], start=[2]), "start must"),
        (lambda: plan(Model([[[1]]], [[1]]), 1), "below 1"),
        (lambda: plan(gymnasium.make("Taxi-v4")), "from_env"),
        (lambda: Model.from_env(gymnasium.make("CartPole-v1")), "not Box"),
        (lambda: Model.from_env(gymnasium.make("Taxi-v4", fickle_passenger=True)), "depart"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(mr.InputError, match=message):
        make()


@pytest.mark.slow
def test_gymnasium_is_not_imported():
    code = "import sys, minrisk.sequential.mdp; sys.exit('gymnasium' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
