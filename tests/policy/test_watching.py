import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import minrisk as mr
from minrisk import InputError
from minrisk.cli import main
from minrisk.policy.watching import watch


def kinds(n, seed=0, flips=0.1):
    """Simulated rows of only twelve kinds. The label follows `size`, but for some flips."""
    rng = np.random.default_rng(seed)
    size = rng.choice(["big", "small"], n)
    bad = (size == "big") ^ (rng.random(n) < flips)
    region = rng.choice(["north", "south", "west"], n)
    return pl.DataFrame({"size": size, "region": region, "risk": np.where(bad, "bad", "good")})


def shuffled(table, seed=0):
    return table.sample(fraction=1, shuffle=True, seed=seed)


def unlabelled(table, rows):
    return table.with_columns(risk=pl.when(pl.Series(~rows)).then("risk"))


def reversed_labels(table):
    return table.with_columns(pl.col("risk").replace({"good": "bad", "bad": "good"}))


@pytest.fixture(scope="module")
def detailed(loans, quick):
    return quick(loans(800), "risk"), loans


@pytest.fixture(scope="module")
def coarse(quick):
    return quick(kinds(800), "risk"), kinds


@pytest.fixture(params=["detailed", "coarse"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state.watch"


@pytest.mark.slow
def test_an_alarm_is_raised_and_stays(either, state):
    policy, make = either
    first = watch(policy, make(300, 1), state)
    assert (first.alarm, first.rows, first.limit) == (False, 300, policy.certificate.upper)
    assert first.estimate == pytest.approx(policy.certify(make(300, 1)).estimate)
    assert watch(policy, reversed_labels(make(60, 2)), state).alarm
    later = watch(policy, make(5000, 3), state)
    assert (later.alarm, later.alarm_rows) == (True, 360)
    assert str(later).startswith("ALARM")


def test_order_within_a_batch_does_not_matter(either, tmp_path):
    policy, make = either
    batch = make(300, 1)
    orders = batch, shuffled(batch), batch.sort("risk")
    found = [watch(policy, rows, tmp_path / f"{k}", at_most=0.08) for k, rows in enumerate(orders)]
    assert found[0] == found[1] == found[2]


def test_a_renamed_reordered_or_resaved_batch_counts_once(either, state, tmp_path):
    policy, make = either
    folder, batch = tmp_path / "batches", make(300, 1)
    folder.mkdir()
    batch.write_csv(folder / "a.csv")
    make(300, 2).write_csv(folder / "b.csv")
    first = watch(policy, folder, state, at_most=0.09)
    shutil.copy(folder / "a.csv", folder / "c.csv")
    shuffled(batch).write_parquet(folder / "d.parquet")
    batch.sort("risk").with_row_index()[:, ::-1].write_csv(folder / "e.csv", separator=";")
    batch.clear().write_csv(folder / "empty.csv")
    for data in folder, folder, batch.to_pandas(), batch[50:250]:
        again = watch(policy, data, state, at_most=0.09)
        assert (again.rows, again.new_rows, again.evidence) == (600, 0, first.evidence)


@pytest.mark.slow
def test_a_growing_file_equals_its_batches(either, tmp_path):
    policy, make = either
    parts = [make(n, seed) for seed, n in enumerate([200, 200, 1, 1, 1, 200], 1)]
    for k in range(1, 7):
        grown = watch(policy, pl.concat(parts[:k]), tmp_path / "grown", at_most=0.09)
        assert grown.new_rows == len(parts[k - 1])
    bets = mr.bounds.Bets.against(0.09, 0, 1)
    for part in parts:
        bets = bets.after(bets.gains(policy.decide(part)["decision"] != part["risk"]))
    assert grown.evidence == pytest.approx(bets.evidence)
    for part in parts[0], shuffled(parts[1]):
        assert watch(policy, part, tmp_path / "grown", at_most=0.09).new_rows == 0


@pytest.mark.slow
def test_a_shuffled_growing_file_never_overstates_the_evidence(either, tmp_path):
    policy, make = either
    parts, path = [make(100, seed) for seed in range(1, 6)], tmp_path / "all.csv"
    for k in range(1, 6):
        shuffled(pl.concat(parts[:k]), k).write_csv(path)
        grown = watch(policy, path, tmp_path / "grown", at_most=0.04)
        apart = watch(policy, parts[k - 1], tmp_path / "apart", at_most=0.04)
        assert grown.rows == apart.rows == 100 * k
        assert grown.evidence <= apart.evidence * (1 + 1e-9)
    assert grown.alarm


def test_all_batches_in_one_table_with_new_rows(either, state):
    policy, make = either
    parts = [make(200, seed) for seed in range(1, 5)]
    for part in parts[:3]:
        watch(policy, part, state)
    assert watch(policy, pl.concat([*parts[::-1], parts[0]]), state).rows == 800


@pytest.mark.slow
def test_late_labels_count_when_they_come(either, state):
    policy, make = either
    table, wait = make(400, 1), np.random.default_rng(0).random(400)
    for day in 0, 0.3, 0.3, 0.8, 1:
        found = watch(policy, unlabelled(table, wait > day), state)
        assert found.rows == np.sum(wait <= day)
    assert found.estimate == pytest.approx(policy.certify(table).estimate)


@pytest.mark.slow
@pytest.mark.parametrize("arrange", [shuffled, lambda table: table.sort(pl.all())])
def test_honest_repeats_all_count(coarse, state, arrange):
    for seed in range(1, 21):
        found = watch(coarse[0], arrange(kinds(150, seed)), state)
    assert (found.rows, found.alarm) == (3000, False)


@pytest.mark.slow
def test_batches_of_one_common_row_raise_no_false_alarm(coarse, state):
    """Half of the distinct rows are mistakes, so counting each once would."""
    table = kinds(100, 1)
    assert not any(watch(coarse[0], table[k], state).alarm for k in range(100))


def test_an_overlap_that_cannot_be_undone_is_refused(detailed, coarse, tmp_path):
    batch = detailed[1](400, 1)
    narrow = batch.with_columns(pl.col("score", "amount").cast(pl.Float32))
    cases = (detailed[0], batch, narrow), (coarse[0], kinds(600, 1)[:400], kinds(600, 1)[200:])
    for k, (policy, first, second) in enumerate(cases):
        watch(policy, first, tmp_path / f"{k}")
        with pytest.raises(InputError, match="overlap earlier batches"):
            watch(policy, second, tmp_path / f"{k}")


def test_detailed_rows_are_known_one_by_one(detailed, state):
    policy, table = detailed[0], detailed[1](600, 1)
    watch(policy, table[:400], state)
    assert watch(policy, shuffled(table[200:]), state).new_rows == 200
    assert watch(policy, reversed_labels(table), state).new_rows == 0


def test_fitted_and_certified_rows_never_count(either, tmp_path):
    policy, make = either
    assert watch(policy, make(800), tmp_path / "a").rows == 0
    assert watch(policy, pl.concat([make(800), make(200, 1)]), tmp_path / "a").rows == 200
    assert watch(policy, pl.concat([make(200, 1), make(800)]), tmp_path / "b").rows == 200


def test_the_certificates_rows_alone_do_not_count(held_back, detailed, state):
    policy, make = detailed
    assert watch(policy, make(800).filter(held_back(policy)), state).rows == 0


def test_suggested_rows_never_count(detailed, state):
    policy, table = detailed[0], detailed[1](200, 1)
    assert (
        watch(policy, table.with_columns(minrisk_suggested=np.arange(200) < 50), state).rows == 150
    )
    assert watch(policy, table, state).rows == 150


@pytest.mark.slow
def test_a_state_is_for_one_model_and_one_set_of_terms(detailed, quick, costs, state, tmp_path):
    policy, make = detailed
    watch(policy, make(50, 1), state)
    policy.save(tmp_path / "model")
    assert watch(mr.load(tmp_path / "model"), make(50, 2), state).rows == 100
    other, kept = quick(make(800, 9), "risk"), state.read_bytes()
    with pytest.raises(InputError, match="another model"):
        watch(other, make(50, 3), state)
    for options in {"at_most": 0.5}, {"confidence": 0.9}, {"independent": True}:
        with pytest.raises(InputError, match="same options"):
            watch(policy, make(50, 3), state, **options)
    with pytest.raises(InputError, match="other costs"):
        watch(policy, make(50, 3), state, costs)
    with pytest.raises(InputError, match="not the state"):
        watch(policy, make(50, 3), tmp_path / "model")
    assert state.read_bytes() == kept


@pytest.mark.slow
def test_models_without_a_guarantee(loans, quick, state, tmp_path):
    bare = quick(loans(300), "risk", holdout=0)
    with pytest.raises(InputError, match="--at-most"):
        watch(bare, loans(50, 1), state)
    assert watch(bare, loans(300, 1), state, at_most=0.05).alarm
    timed = quick(loans(400).with_row_index("t"), "risk", time="t")
    found = watch(timed, loans(100, 1).with_row_index("t", 400), tmp_path / "timed")
    assert (found.basis, found.limit, found.rows) == ("backtest", timed.certificate.upper, 100)
    with pytest.raises(InputError, match="--all-new"):
        watch(replace(timed, private=None), loans(50, 1), tmp_path / "none")
    assert (
        watch(replace(timed, private=None), loans(50, 1), tmp_path / "none", all_new=True).rows
        == 50
    )


def test_an_updated_model_starts_anew(sales, quick, state, tmp_path):
    policy = quick(sales(400), "y")
    watch(policy, sales(100, 1), state, at_most=2)
    updated = policy.update(sales(100, 1))
    with pytest.raises(InputError, match="another model"):
        watch(updated, sales(100, 2), state, at_most=2)
    later = pl.concat([sales(100, 1), sales(50, 2)])
    assert watch(updated, later, tmp_path / "anew", at_most=2).rows == 50


def test_a_model_of_a_large_table(sales, quick, state):
    policy = quick(sales(3000), "y", sample=500)
    for part in sales(3000), sales(3000)[:1000]:
        assert watch(policy, part, state).rows == 0
    assert watch(policy, sales(200, 1), state).rows == 200


@pytest.mark.slow
def test_your_own_estimator_and_loss(loans, state):
    table = loans(400).drop("region")
    policy = mr.fit(table, "risk", lambda a, y: a != y, candidates={"own": LogisticRegression()})
    assert [watch(policy, loans(50, seed), state).rows for seed in (1, 2)] == [50, 100]


def test_a_cap_keeps_one_wild_row_from_raising_an_alarm(sales, quick, state):
    policy, batch = quick(sales(600), "y"), sales(200, 1)
    found = watch(policy, batch.with_columns(pl.col("y") + 1e6 * (np.arange(200) == 0)), state)
    assert (found.alarm, found.cap) == (False, policy.certificate.cap)
    assert watch(policy, sales(200, 2).with_columns(pl.col("y") + 1.5), state).alarm


def visits(patients, seed):
    """Simulated patients, with ten visits each. One in five is a mistake at every visit."""
    rng = np.random.default_rng(seed)
    sign, odd = rng.choice([-1, 1], patients).repeat(10), (rng.random(patients) < 0.2).repeat(10)
    return pl.DataFrame(
        {
            "patient": [f"p{seed}-{k // 10}" for k in range(10 * patients)],
            "x": sign * (3 + 0.1 * rng.random(10 * patients)),
            "risk": np.where((sign > 0) ^ odd, "bad", "good"),
        }
    )


def test_a_group_is_one_piece_of_evidence_and_counts_once(quick, state):
    policy, batch = quick(visits(200, 0), "risk", group="patient"), visits(40, 1)
    wrong = (policy.decide(batch)["decision"] != batch["risk"]).to_numpy()
    bets = mr.bounds.Bets.against(0.1, 0, 1)
    found = watch(policy, batch, state, at_most=0.1)
    assert found.evidence == pytest.approx(bets.after(bets.gains(wrong[::10])).evidence)
    later = pl.concat([batch.with_columns(pl.col("x") * 1.01), visits(5, 2)])
    assert watch(policy, later, state, at_most=0.1).new_rows == 50


def test_groups_that_the_fit_did_not_have_are_found(quick, state):
    policy = quick(visits(400, 0)[::10].drop("patient"), "risk")
    batch = visits(60, 1)
    wrong = (policy.decide(batch)["decision"] != batch["risk"]).to_numpy()
    bets = mr.bounds.Bets.against(0.1, 0, 1)
    expected = bets.after(bets.gains(wrong[::10])).evidence
    assert watch(policy, batch, state, at_most=0.1).evidence == pytest.approx(expected)


def test_the_weighted_cost_is_what_is_watched(loans, quick, tmp_path):
    policy = quick(loans(800).with_columns(w=1.0), "risk", weight="w")
    table = pl.concat([loans(500, 1), reversed_labels(loans(500, 2))])
    for k, weights in enumerate([(1, 0.01), (0.01, 1)]):
        found = watch(policy, table.with_columns(w=np.repeat(weights, 500)), tmp_path / f"{k}")
        assert found.alarm == bool(k)


@pytest.mark.slow
@pytest.mark.parametrize(("flips", "least", "most"), [(0.1, 0, 2), (0.15, 36, 40)])
@pytest.mark.long
def test_false_alarms_and_power_on_batches_of_any_size(coarse, tmp_path, flips, least, most):
    rng, alarms = np.random.default_rng(0), 0
    for run in range(40):
        for size in rng.integers(30, 400, 6):
            batch = kinds(size, rng.integers(1 << 30), flips)
            found = watch(coarse[0], batch, tmp_path / f"{run}", at_most=0.1, independent=True)
        alarms += found.alarm
    assert least <= alarms <= most


@pytest.mark.slow
def test_the_command(detailed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    policy, make = detailed
    policy.save("m.minrisk")
    (folder := tmp_path / "in").mkdir()
    command = ["certify", "m.minrisk", "in", "--watch"]
    assert main(command) == 0
    make(200, 1).write_csv(folder / "1.csv")
    (folder / "3.csv").write_text("score,risk\n1,good\n")
    assert main(command) == 2
    assert "'3.csv'" in capsys.readouterr().err
    reversed_labels(make(100, 2)).write_csv(folder / "2.csv")
    assert main([*command, "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["alarm"], found["rows"], found["new_rows"]) == (True, 300, 100)
    assert (tmp_path / found["state"]).name == "m.minrisk.watch"
    assert main([*command, "--state", "m.minrisk"]) == 2
