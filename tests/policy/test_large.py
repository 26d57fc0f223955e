"""Tables with more rows than are held in memory. A small `sample` makes these ones large."""

import os
import signal
from datetime import date

import numpy as np
import polars as pl
import pytest
from distributed import Client
from numpy.testing import assert_allclose
from scipy import stats

import minrisk as mr
from minrisk import models
from minrisk.bounds import upper_bound
from minrisk.cli import main
from minrisk.tables import files, parts
from minrisk.tables.inputs import Inputs
from minrisk.tables.sampling import uniform

pytestmark = pytest.mark.slow

ROWS, SAMPLE = 6000, 1000
ON_STATISTICS = {
    "y": ["least-squares", "bayesian-linear", "splines"],
    "risk": ["naive-bayes", "lda", "qda", "logistic", "bayesian-logistic"],
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(files, "PIECE_BYTES", 40_000)
    monkeypatch.setattr(files, "PIECE_CELLS", 4_400)
    monkeypatch.setattr(parts, "BLOCK_CELLS", 14_000)


@pytest.fixture(scope="module", params=ON_STATISTICS)
def case(request, sales, loans):
    return (sales if request.param == "y" else loans)(ROWS), request.param


def figures(policy, new):
    decided = policy.decide(new).select(pl.selectors.float()).to_numpy().ravel()
    board = [entry.cv_loss for entry in sorted(policy.leaderboard, key=lambda e: e.name)]
    certificate = policy.certificate
    return [*decided, *board, certificate.upper, certificate.estimate, certificate.saving.lower]


@pytest.mark.some_cases(1)
def test_memory_files_and_a_cluster_agree(case, tmp_path, monkeypatch, dask_cluster):
    table, target = case
    options = {"sample": SAMPLE, "candidates": ON_STATISTICS[target]}
    table.write_csv(tmp_path / "t.csv")
    table.write_parquet(tmp_path / "t.parquet")
    (tmp_path / "folder").mkdir()
    table[:777].write_csv(tmp_path / "folder/a.csv")
    table[777:].write_parquet(tmp_path / "folder/b.parquet")
    found = [
        mr.fit(tmp_path / name, target, **options, scheduler=scheduler)
        for name, scheduler in [
            ("t.csv", None),
            ("folder", None),
            ("t.parquet", dask_cluster.scheduler_address),
        ]
    ]
    monkeypatch.undo()  # one block
    expected = figures(mr.fit(table, target, **options), table[:50])
    for policy in found:
        assert_allclose(figures(policy, table[:50]), expected, rtol=1e-9, atol=1e-9)


def test_whole_in_parts_and_on_a_cluster_give_one_split_and_certificate(
    held_back, loans, costs, tmp_path, dask_cluster
):
    (table := loans(2000)).write_csv(path := tmp_path / "t.csv")
    options = {"model": "lda", "candidates": ["lda"]}
    whole = mr.fit(table, "risk", costs, **options)
    assert whole.certificate.rows == 500
    assert mr.fit(table, "risk", costs, sample=1999, **options).certificate == whole.certificate
    for scheduler in None, dask_cluster.scheduler_address:
        policy = mr.fit(path, "risk", costs, sample=300, scheduler=scheduler, **options)
        assert np.array_equal(held_back(policy), held_back(whole))
        shuffled = table.sample(fraction=1, shuffle=True, seed=0)
        for certificate in policy.certificate, policy.certify(shuffled, sample=300):
            for quantity in "cost", "saving":
                ours, theirs = certificate.bound(quantity), whole.certificate.bound(quantity)
                assert (ours.rows, ours.weakness) == (theirs.rows, pytest.approx(theirs.weakness))


@pytest.mark.parametrize(("share", "least", "most"), [(0.3, 0.1, 0.16), (0.003, 0.25, 0.25)])
def test_the_holdout_shrinks_unless_the_costs_are_rare(held_back, share, least, most):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.normal(size=100_000), "y": rng.random(100_000) < share})
    options = {"model": "lda", "candidates": ["lda"]}
    auto, quarter = mr.fit(table, "y", **options), mr.fit(table, "y", holdout=0.25, **options)
    assert least <= auto.certificate.rows / len(table) <= most
    assert not np.any(held_back(auto) & ~held_back(quarter))
    flipped = table.with_columns(pl.col("y") ^ pl.Series(held_back(quarter)))
    assert np.array_equal(held_back(mr.fit(flipped, "y", **options)), held_back(auto))


def test_a_killed_worker_changes_nothing(sales, tmp_path, dask_cluster):
    table, options = sales(ROWS), {"sample": SAMPLE, "model": "bayesian-linear"}
    table.write_parquet(tmp_path / "t.parquet")
    with Client(dask_cluster.scheduler_address, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def progress(step, done, total):
            if victims and done == 1 < total:
                os.kill(victims.pop(), signal.SIGKILL)

        policy = mr.fit(tmp_path / "t.parquet", "y", scheduler=client, progress=progress, **options)
    assert not victims
    assert_allclose(figures(policy, table), figures(mr.fit(table, "y", **options), table), 1e-9)


@pytest.mark.parametrize(
    ("name", "estimator", "tolerance"),
    [
        ("bayesian-linear", models.BayesianLinearRegression(), 1e-9),
        ("lda", models.GaussianDiscriminant(), 1e-9),
        ("logistic", models.LogisticRegression(), 1e-3),  # its prior has the sample's scale
    ],
)
def test_every_fold_equals_a_slow_refit(held_back, sales, loans, name, estimator, tolerance):
    table, target = (sales(ROWS), "y") if name == "bayesian-linear" else (loans(ROWS), "risk")
    policy = mr.fit(table, target, model=name, sample=SAMPLE)
    X = Inputs.of(mr.read_table(table), policy.encoder).view("dense")
    y, place = table[target].to_numpy(), (10 * uniform(np.arange(ROWS), 0, 1)).astype(int)
    fitting, losses = ~held_back(policy), np.zeros(ROWS)
    for k in range(10):
        fold = estimator.fit(X[fitting & (place != k)], y[fitting & (place != k)])
        losses[place == k] = policy.loss(fold.predict(X[place == k]), y[place == k])
    entry = policy.leaderboard[name]
    assert entry.rows == policy.fitted_rows == fitting.sum()
    assert entry.cv_loss == pytest.approx(losses[fitting].mean(), abs=tolerance)
    assert entry.cv_se == pytest.approx(stats.sem(losses[fitting]), rel=0.15)
    whole = estimator.fit(X[fitting], y[fitting]).predict_dist(X)
    assert_allclose(policy.predict_dist(table).pdf(y), whole.pdf(y), atol=tolerance)

    certificate, high = policy.certificate, policy.certificate.cap or 1
    costs = np.minimum(policy.loss(policy.decide(table)["decision"].to_numpy(), y), high)[~fitting]
    assert (certificate.rows, certificate.estimate) == (len(costs), pytest.approx(costs.mean()))
    assert certificate.upper == pytest.approx(upper_bound(costs, 0, high))
    assert certificate.hoeffding_upper == pytest.approx(
        upper_bound(costs, 0, high, method="hoeffding")
    )


def test_other_candidates_learn_from_the_stated_sample(loans, costs, tmp_path):
    table = loans(ROWS)
    policy = mr.fit(table, "risk", costs, sample=SAMPLE, effort="low")
    assert (
        policy.leaderboard["linear-rule"].rows == SAMPLE < policy.leaderboard["boosted-trees"].rows
    )
    assert policy.leaderboard["lda"].rows == policy.fitted_rows > 4000
    assert "uniform sample of 1,000" in " ".join(policy.notes) and "rows" in str(policy.leaderboard)
    policy.save(tmp_path / "m")
    loaded = mr.load(tmp_path / "m")
    assert loaded.certify(table, sample=SAMPLE) == policy.certificate
    assert "held back from fitting" in loaded._repr_html_()


def test_held_back_rows_take_no_part(held_back, sales):
    table, options = sales(ROWS), {"sample": SAMPLE, "candidates": ["splines", "boosted-trees"]}
    policy = mr.fit(table, "y", effort="low", **options)
    held = pl.Series(held_back(policy))
    other = mr.fit(table.select(pl.all() + 1e3 * held), "y", effort="low", **options)
    assert other.decide(table).equals(policy.decide(table))
    assert other.certificate.cap == policy.certificate.cap


@pytest.mark.parametrize("by", ["risk", "region", "score"])
def test_a_sorted_file_is_read_as_a_whole(loans, by):
    table, new = loans(ROWS).sort(by).with_row_index("n"), loans(20_000, 1)
    policy = mr.fit(table, "risk", model="logistic", sample=SAMPLE)
    assert policy.columns["n"] == "identifier"
    assert [f.levels for f in policy.encoder.features] == [0, 3, 0]
    errors = (policy.decide(new)["decision"] != new["risk"]).mean()
    assert errors < policy.certificate.upper < errors + 0.05


@pytest.mark.parametrize("fitted_large", [True, False])
@pytest.mark.parametrize("sample", [SAMPLE, None])
def test_certify_leaves_out_what_was_learned(loans, fitted_large, sample):
    table, new = loans(ROWS), loans(1500, 1)
    policy = mr.fit(
        table, "risk", model="lda", candidates=["lda"], sample=SAMPLE if fitted_large else None
    )
    own = policy.certificate
    assert policy.certify(table, sample=sample).upper == pytest.approx(own.upper)
    assert policy.certify(new, sample=sample).rows == 1500
    assert policy.certify(pl.concat([table, new]), sample=sample).rows == own.rows + 1500
    assert policy.certify(pl.concat([new, table[:40]]), sample=sample).rows < 1520


def test_honest_repeats_count_and_a_shuffled_original_does_not():
    def ticks(seed):
        X = np.random.default_rng(seed).random((ROWS, 4)) < 0.5
        return pl.DataFrame(np.where(X, "yes", "no"), list("abcy"))

    policy = mr.fit(ticks(0), "y", model="naive-bayes", sample=SAMPLE)
    assert policy.certify(ticks(1), sample=SAMPLE).rows == ROWS
    shuffled = ticks(0).sample(fraction=1, shuffle=True, seed=0)
    assert policy.certify(shuffled, sample=SAMPLE).upper == pytest.approx(policy.certificate.upper)


@pytest.mark.parametrize("shuffle", [False, True])
def test_groups_are_found_and_stay_whole(shuffle):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(1000), 6)
    who = rng.permutation(who) if shuffle else who
    X = rng.normal(size=(1000, 3))[who] + rng.normal(0, 0.01, (ROWS, 3))
    table = pl.DataFrame(X).with_columns(patient_id=who, y=(rng.random(1000) < 0.5)[who])
    policy = mr.fit(table, "y", model="boosted-trees", effort="low", sample=2000)
    assert (policy.certificate.groups.count, policy.certificate.new.rows) == (250, 1500)
    assert policy.certificate.upper > 0.5
    assert policy.certify(table, sample=SAMPLE) == policy.certificate


def test_copies_far_apart_are_found(sales):
    policy = mr.fit(pl.concat([sales(20_000)] * 2), "y", model="least-squares", sample=1000)
    assert policy.certificate.groups.count == policy.certificate.rows / 2


def test_drift_gives_a_backtest_on_the_latest_rows(sales):
    day = pl.date_range(date(2000, 1, 1), date(2030, 1, 1), eager=True)[:ROWS]
    table = sales(ROWS).with_columns(pl.col("y") + pl.int_range(ROWS) / 500, day=day)
    policy = mr.fit(table, "y", model="bayesian-linear", sample=SAMPLE)
    assert not policy.certificate.guarantee
    assert (policy.certificate.rows, policy.leaderboard["bayesian-linear"].rows) == (1500, ROWS)


def test_weights_baselines_and_unlabelled_rows_match_the_whole_tables_certificate(loans, costs):
    table = loans(ROWS).with_columns(
        pl.when(pl.int_range(ROWS) % 7 > 0).then("risk"),
        w=pl.when(pl.int_range(ROWS) > 900).then(pl.int_range(ROWS) % 3).otherwise(0),
        today=pl.when(pl.int_range(ROWS) > 2000).then(pl.lit("approve")),
    )
    options = {"model": "lda", "weight": "w", "baseline": "today"}
    policy = mr.fit(table, "risk", costs, sample=SAMPLE, **options)
    streamed, whole = policy.certificate, policy.certify(table)
    for name in ("upper", "estimate", "worst_case_upper", "rows", "unlabelled_rows"):
        assert getattr(streamed, name) == pytest.approx(getattr(whole, name))
    assert streamed.saving.lower == pytest.approx(whole.saving.lower) and whole.saving.proven


@pytest.mark.long
def test_the_bound_holds_on_pure_noise_in_a_sorted_table():
    misses = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table = pl.DataFrame(rng.normal(size=(400, 8))).with_columns(y=rng.random(400) < 0.5)
        policy = mr.fit(table.sort("y"), "y", model="qda", sample=150, confidence=0.8, seed=seed)
        misses += policy.certificate.upper < 0.5
    assert stats.binomtest(misses, 40, 0.2, "greater").pvalue > 0.05


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_commands_stream(loans, tmp_path, monkeypatch, capsys, suffix, dask_cluster):
    monkeypatch.chdir(tmp_path)
    loans(ROWS).write_csv("t.csv")
    new = loans(ROWS, 1).with_columns(region=pl.col("region").replace({"west": "east"}))
    new.write_parquet("new.parquet")
    large = ["--sample", "1000"] + ["--scheduler", dask_cluster.scheduler_address] * (
        suffix == "csv"
    )
    assert main(["fit", "t.csv", "--target", "risk", "--model", "lda", "-o", "m", *large]) == 0
    assert main(["decide", "m", "new.parquet", "-o", f"out.{suffix}", *large]) == 0
    assert capsys.readouterr().err.count("unseen category") == 1
    written, expected = getattr(pl, f"read_{suffix}")(f"out.{suffix}"), mr.load("m").decide(new)
    assert written["decision"].equals(expected["decision"])
    assert_allclose(written["p_bad"], expected["p_bad"], atol=1e-12)
    assert main(["certify", "m", "new.parquet", "--at-most", "0.5", *large]) == 0


def test_a_bad_cell_far_down_is_named_and_the_old_output_survives(sales, tmp_path, capsys):
    mr.fit(sales(200), "y", model="least-squares", effort="low").save(tmp_path / "m")
    bad = pl.when(pl.int_range(ROWS) == 5500).then(np.inf).otherwise("price").alias("price")
    sales(ROWS).with_columns(bad).write_csv(tmp_path / "t.csv")
    (tmp_path / "out.parquet").write_text("old")
    names = [str(tmp_path / name) for name in ("m", "t.csv", "out.parquet")]
    assert main(["decide", *names[:2], "-o", names[2], "--sample", "1000"]) == 2
    assert "line 5502" in capsys.readouterr().err
    assert sorted(p.name for p in tmp_path.iterdir()) == ["m", "m.private", "out.parquet", "t.csv"]
    assert (tmp_path / "out.parquet").read_text() == "old"


def flags(n, seed, columns):
    X = np.random.default_rng(seed).random((n, columns + 1)) < 0.5
    return pl.DataFrame(X.astype(int), [*(f"x{j}" for j in range(columns)), "y"])


@pytest.mark.parametrize("columns", [8, 12, 40])
@pytest.mark.some_cases(1)
def test_any_large_overlap_of_coarse_rows_is_left_out(columns):
    table = flags(ROWS, 0, columns)
    policy = mr.fit(table, "y", model="naive-bayes", sample=SAMPLE)
    for seed, n in enumerate([50, 2000, ROWS, 30_000], start=1):
        assert policy.certify(flags(n, seed, columns)).rows == n
    relabelled = table.with_columns(pl.when(pl.int_range(ROWS) > 0).then("y"))
    for given in (table[:-1], table[:3000], pl.concat([flags(500, 1, columns), table]), relabelled):
        assert policy.certify(given, sample=SAMPLE).rows <= 1500 + 500 * (len(given) > ROWS)


def test_a_copy_with_fewer_decimals_is_refused(case):
    table, target = case
    policy = mr.fit(table, target, model=ON_STATISTICS[target][0], sample=SAMPLE)
    with pytest.raises(mr.InputError, match="nearly the same"):
        policy.certify(table.with_columns(pl.col(pl.Float64).round(1)), sample=SAMPLE)


def test_a_new_table_with_the_same_targets_is_new(loans):
    table = loans(ROWS)
    new = loans(ROWS, 1).with_columns(table["risk"])
    policy = mr.fit(table, "risk", model="lda", sample=SAMPLE)
    assert policy.update(new, sample=SAMPLE).fitted_rows == policy.fitted_rows + ROWS


def test_a_fit_to_copies_takes_new_rows(sales):
    policy = mr.fit(pl.concat([sales(3000)] * 2), "y", model="least-squares", sample=SAMPLE)
    assert policy.design.copies and policy.certify(sales(5000, 1)).rows == 5000


def test_later_rows_of_fitted_groups_do_not_count(sales):
    table, later = (sales(ROWS, seed).with_columns(g=pl.int_range(ROWS) % 200) for seed in (0, 1))
    policy = mr.fit(table, "y", group="g", model="least-squares", sample=SAMPLE)
    grown = policy.certify(pl.concat([table, later]), sample=SAMPLE)
    assert (grown.groups.count, grown.rows) == (
        policy.certificate.groups.count,
        2 * policy.certificate.rows,
    )


def test_the_sample_is_full_when_the_labels_come_first(sales):
    table = sales(30_000).with_columns(pl.when(pl.int_range(30_000) < 1500).then("y"))
    policy = mr.fit(table, "y", model="least-squares", sample=SAMPLE)
    assert policy.leaderboard["constant"].rows == SAMPLE


def test_a_decimal_comma_holds_in_parts_that_do_not_show_it(tmp_path):
    a = np.random.default_rng(0).uniform(1, 9, ROWS)
    cells = [f"{v:.{2 if j < 2000 else 3}f}".replace(".", ",") for j, v in enumerate(a)]
    pl.DataFrame({"a": cells, "y": a}).write_csv(tmp_path / "t.csv")
    policy = mr.fit(tmp_path / "t.csv", "y", model="least-squares", sample=SAMPLE)
    assert policy.certificate.uncapped_estimate < 1e-4


def test_transfer_to_and_from_a_large_table(sales):
    source = mr.fit(sales(ROWS), "y", model="least-squares", sample=SAMPLE)
    options = {"transfer_from": source, "model": "transfer", "sample": SAMPLE}
    assert mr.fit(sales(ROWS, 1), "y", **options).transfers
    with pytest.raises(mr.InputError, match="learned from some of these rows"):
        mr.fit(sales(ROWS)[:800].rename({"y": "z"}), "z", **options)
