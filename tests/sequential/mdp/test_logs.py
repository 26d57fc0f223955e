import gymnasium
import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.sequential.mdp import Model, certify, evaluate, learn_from_log

COLUMNS = ["state", "action", "reward", "next_state", "terminated", "truncated"]


def log(*rows):
    return pl.DataFrame(rows, schema=COLUMNS[: len(rows[0])], orient="row")


@pytest.mark.slow
def test_a_random_walk_in_a_file_gives_a_good_policy(tmp_path):
    env, rng, rows = gymnasium.make("FrozenLake-v1"), np.random.default_rng(0), []
    state, _ = env.reset(seed=0)
    for action in rng.integers(4, size=60_000).tolist():
        after, reward, terminated, truncated, _ = env.step(action)
        rows.append((state, action, reward, after, terminated, truncated))
        state = env.reset()[0] if terminated or truncated else after
    log(*rows).write_csv(tmp_path / "log.csv")
    policy = learn_from_log(tmp_path / "log.csv", start=0)
    assert evaluate(Model.from_env(env), policy) >= 0.95 * 0.542026
    assert certify(policy, env, episodes=200).lower > 0.4
    bare = learn_from_log(log(*rows[::-1]).drop("terminated", "truncated"), start=0)
    assert bare.value == pytest.approx(policy.value)
    assert "read as termination" in bare.notes[-1]


@pytest.mark.parametrize("discount", [0.9, "average"])
@pytest.mark.parametrize("method", ["policy-iteration", "value-iteration"])
def test_an_untried_action_is_never_chosen(method, discount):
    # Every reward is negative, so a value of 0 for the untried would win.
    steps = log(("worn", "repair", -5, "new"), ("new", "run", -1, "worn"))
    policy = learn_from_log(steps, discount, method=method)
    assert (policy("worn"), policy("New")) == ("repair", "run")
    assert policy.values == pytest.approx(
        [-3, -3] if discount == "average" else [-5.5 / 0.19, -5.9 / 0.19]
    )
    assert policy.table()["untried"].to_list() == [1, 1]


@pytest.mark.parametrize("discount", [0.9, "average"])
@pytest.mark.parametrize("offset", [-100, 0, 1.7e9])
def test_a_state_never_acted_in_lures_nobody(offset, discount):
    rows = [("a", "stay", 2, "a"), ("a", "jump", 3, "?!"), ("a", "idle", 0, "a")]
    policy = learn_from_log(log(*rows).with_columns(pl.col("reward") + offset), discount)
    assert policy("a") == "stay"
    assert "?!" in policy.thin
    with pytest.raises(mr.InputError, match="no action for the state"):
        policy("?!")
    assert policy.otherwise("idle")("?!") == "idle"


def test_only_termination_ends_the_future():
    def value(*flags):
        return learn_from_log(log(("a", "go", 1, "a", *flags)), 0.9, start="a").value

    assert value("no", "yes") == value("FALSCH", "Y") == pytest.approx(10)
    assert value("yes", "no") == value(1, 1) == value("vrai", "f") == pytest.approx(1)
    ended = log(("a", "go", 1, None, True))
    assert learn_from_log(ended, 0.9).values == pytest.approx([1])


def test_ends_are_named_or_inferred_but_never_from_truncation():
    steps = log(*[("a", "go", -1, "b")] * 6)
    assert learn_from_log(steps, 0.9).values[0] == pytest.approx(-1)
    assert learn_from_log(steps.head(1), 0.9, ends="b").values[0] == pytest.approx(-1)
    assert learn_from_log(steps, 0.9, ends=[]).values[0] == pytest.approx(-10)
    cut = steps.with_columns(truncated=True)
    assert learn_from_log(cut, 0.9).values[0] == pytest.approx(-10)
    assert "'done' was not read" in learn_from_log(steps.with_columns(done=True)).notes[-1]


def test_thin_states_are_judged_by_the_action_chosen():
    rows = [("a", "x", 0, "b")] * 50 + [("a", "y", 9, "b")] * 2 + [("b", "x", 0, "a")] * 30
    policy = learn_from_log(log(*rows, ("c", "x", 0, "a")))
    assert policy.thin == ("c", "a")
    assert policy.table().row(0)[3:] == (52, 2, 0, True)
    assert learn_from_log(log(*rows), enough=2).thin == ()


def test_a_policy_is_saved_whole(tmp_path):
    policy = learn_from_log(log(("a", "x", 1, "b"), ("b", "y", 2, "c"))).otherwise("x")
    policy("a")
    policy.save(tmp_path / "p.minrisk")
    loaded = mr.load(tmp_path / "p.minrisk")
    assert [loaded(state) for state in "abcd"] == ["x", "y", "x", "x"]
    assert str(loaded) == str(policy)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (("a", "x", None, "a"), {}, "is not a reward"),
        (("a", "x", "lots", "a"), {}, "is not a number"),
        ((None, "x", 1, "a"), {}, "is not a state"),
        (("a", "x", 1, None, False), {}, "not terminated"),
        (("a", "x", 1, "a", "maybe"), {}, "neither true nor false"),
        (("a", "x", 1, "a", True), {"discount": "average"}, "give `start`"),
        (("a", "x", 1, "a"), {"start": "z"}, "no state 'z'"),
        (("a", "x", 1, "a"), {"reward": "rewards"}, "no column"),
        (("a", "x", 1, "a"), {"next_state": "state"}, "its own"),
    ],
)
def test_bad_logs_are_named(row, options, message):
    with pytest.raises(mr.InputError, match=message):
        learn_from_log(log(row), **options)
