"""Rows that the model learned from never count."""

import zipfile

import numpy as np
import polars as pl
import pytest

import minrisk as mr


def ticks(n, seed, columns=3):
    """Simulated yes/no answers: so few distinct rows that every one repeats."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, columns)) < 0.5
    y = rng.random(n) < 0.2 + 0.6 * X[:, 0]
    return pl.DataFrame(np.where(X, "yes", "no")).with_columns(y=np.where(y, "a", "b"))


def shuffled(table):
    return table[np.random.default_rng(5).permutation(len(table))]


@pytest.fixture(scope="module")
def fitted(loans, quick):
    table = loans(400)
    return quick(table, "risk"), table


def test_the_original_in_any_form_gives_the_same_certificate(fitted, tmp_path):
    policy, table = fitted
    table.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
    reworked = shuffled(table).with_row_index("id").select(reversed(["id", *table.columns]))
    for same in (tmp_path / "t.csv", table.to_pandas(), reworked):
        certificate = policy.certify(same)
        assert certificate.rows == 100
        assert certificate.upper == pytest.approx(policy.certificate.upper)


@pytest.mark.slow
@pytest.mark.parametrize("arrange", [lambda t: t, shuffled, lambda t: t.sort("risk")])
@pytest.mark.parametrize("more", [1, 300, 30000])
def test_a_table_that_holds_the_original_loses_the_fitted_rows(fitted, loans, arrange, more):
    policy, table = fitted
    assert policy.certify(arrange(pl.concat([loans(more, 1), table]))).rows == 100 + more


@pytest.mark.parametrize("arrange", [lambda t: t, shuffled])
def test_further_copies_of_the_fitted_rows_are_left_out_too(fitted, held_back, arrange):
    policy, table = fitted
    assert policy.certify(arrange(pl.concat([table, table.filter(~held_back(policy))]))).rows == 100


@pytest.mark.slow
@pytest.mark.parametrize("taken", [1, 10, 299])
@pytest.mark.parametrize("sample", [None, 100])
def test_fitted_rows_among_new_ones_are_left_out(held_back, loans, quick, taken, sample):
    policy, new = quick(table := loans(400), "risk", sample=sample), loans(500, 1)
    given = shuffled(pl.concat([new, table.filter(~held_back(policy))[:taken]]))
    for word in False, True:
        certificate = policy.certify(given, sample=sample, all_new=word)
        assert (certificate.rows, certificate.upper) == (
            500,
            pytest.approx(policy.certify(new).upper),
        )


def test_a_fitted_row_with_a_corrected_label_is_not_new(fitted):
    policy, table = fitted
    assert policy.certify(shuffled(table).with_columns(pl.col("risk").reverse())).rows == 100


@pytest.mark.parametrize("with_original", [False, True])
def test_two_halves_of_a_table_with_a_few_duplicates_certify_without_them(
    held_back, loans, quick, with_original
):
    table = loans(1000)
    old, new = shuffled(pl.concat([table, table[:20]])).iter_slices(510)
    policy = quick(old, "risk")
    learned = old.filter(~held_back(policy))
    strays = len(new.join(learned, on=new.columns, how="semi"))
    certificate = policy.certify(pl.concat([old, new]) if with_original else new)
    assert strays and certificate.rows == 510 - strays + with_original * (510 - len(learned))


def test_nothing_is_left_of_the_fitting_rows(loans, quick):
    with pytest.raises(mr.InputError, match="learned from all"):
        quick(loans(200), "risk", holdout=0).certify(loans(200))


@pytest.mark.slow
@pytest.mark.parametrize("columns", [1, 3, 7, 12])
@pytest.mark.some_cases(2)
def test_honest_duplicates_all_count(quick, columns):
    policy = quick(ticks(600, 0, columns), "y")
    for seed, n in enumerate([30, 200, 600, 1500, 6000] * 3, start=1):
        new = ticks(n, seed, columns)
        assert policy.certify(new.sort(new.columns) if seed > 10 else new).rows == n


@pytest.mark.slow
def test_a_table_of_categories_is_still_recognised(quick):
    table, new = ticks(600, 0), ticks(900, 1)
    policy = quick(table, "y")
    assert policy.certify(shuffled(table)).upper == pytest.approx(policy.certificate.upper)
    honest = policy.certify(pl.concat([table, new]))
    assert honest.rows == 150 + 900
    assert policy.certify(shuffled(pl.concat([table, new]))).upper >= honest.upper - 1e-9
    with pytest.raises(mr.InputError, match="beyond chance"):
        policy.certify(pl.concat([table[:300], new[:100]]))


def readings(n, seed, columns=6):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return pl.DataFrame(X).with_columns(y=np.where(X[:, 0] > rng.normal(size=n), "a", "b"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "change"),
    [
        (1, lambda c: c.round(6)),
        (2, lambda c: c.cast(pl.Float32).cast(pl.Float64)),
        (6, lambda c: c.round(2)),
    ],
)
def test_a_copy_that_lost_digits_is_refused(quick, columns, change):
    table = readings(400, 0, columns)
    policy, copy = quick(table, "y"), table.with_columns(change(pl.col(pl.Float64)))
    for given in (copy, shuffled(pl.concat([copy[:200], readings(200, 1, columns)]))):
        with pytest.raises(mr.InputError, match="nearly the same"):
            policy.certify(given)
    for seed, n in enumerate([20, 400, 20000] * 3, start=1):
        assert policy.certify(readings(n, seed, columns)).rows == n


@pytest.mark.slow
def test_a_fit_to_copies_does_not_take_its_rows_for_chance(quick):
    table = readings(150, 0)
    policy = quick(shuffled(pl.concat([table] * 3)), "y")
    assert policy.certify(pl.concat([table, readings(200, 1)])).groups.count == 200 + 38


@pytest.mark.slow
def test_the_model_file_holds_nothing_for_each_row(loans, quick, tmp_path):
    sizes = []
    for rows in 400, 4000:
        quick(loans(rows), "risk").save(tmp_path / "m")
        with zipfile.ZipFile(tmp_path / "m") as archive:
            sizes.append(
                sum(e.file_size for e in archive.infolist() if e.filename.endswith(".npy"))
            )
        assert (tmp_path / "m.private").stat().st_size > 8 * rows
    assert sizes[1] < sizes[0] + 1000
    assert (tmp_path / "m.private").stat().st_mode & 0o077 == 0


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["not saved", "left behind", "another model's"])
def test_without_its_private_file_a_model_asks_for_the_users_word(loans, quick, tmp_path, fate):
    policy, new, path = quick(loans(300), "risk"), loans(50, 1), tmp_path / "m"
    quick(loans(300, 2), "risk").save(path)
    others = (tmp_path / "m.private").read_bytes()
    policy.save(path, fingerprints=fate != "not saved")
    if fate == "not saved":
        assert list(tmp_path.iterdir()) == [path]
    elif fate == "left behind":
        (tmp_path / "m.private").unlink()
    else:
        (tmp_path / "m.private").write_bytes(others)
    bare = mr.load(path)
    assert bare.certificate == policy.certificate and bare.decide(new).equals(policy.decide(new))
    with pytest.raises(mr.InputError, match="--all-new"):
        bare.certify(new)
    certificate = bare.certify(new, all_new=True)
    assert certificate.all_new and "On your word" in str(certificate)
    assert certificate.upper == policy.certify(new).upper


def salaries(n, seed):
    """Simulated pay that follows a scale, so that related columns make many rows twins."""
    rng = np.random.default_rng(seed)
    grade, step = rng.zipf(1.3, n) % 400, rng.integers(12, size=n)
    bonus = np.where(rng.random(n) < 0.5, 0, rng.integers(5000, size=n))
    columns = {"grade": grade / 7, "band": grade // 3 / 7, "floor": grade * 100.5, "step": step}
    return pl.DataFrame(columns | {"y": 3e4 + 100.5 * grade + 900 * step + bonus})


@pytest.mark.slow
def test_natural_twins_are_honest_rows(quick):
    table = salaries(3000, 0)
    policy = quick(table, "y", independent=True)
    for seed in range(1, 6):
        assert policy.certify(salaries(1000, seed), independent=True).rows == 1000
    part = shuffled(table)[:1500]
    with pytest.raises(mr.InputError, match="beyond chance"):
        policy.certify(part)
    assert policy.certify(part, all_new=True).all_new


@pytest.mark.slow
@pytest.mark.long
def test_the_rest_of_a_real_table_with_twins_is_certified(data):
    table = shuffled(pl.read_csv(data / "salaries.csv"))
    policy = mr.fit(table[:7000], "salary", candidates=["least-squares"], model="least-squares")
    certificate = policy.certify(table[7000:])
    assert certificate.known.rows + certificate.new.rows == 2228


def numbered(table, start, label=str):
    return table.with_columns(ref=pl.Series([label(start + k) for k in range(len(table))]))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"id": "ref"}, {"ignore": "ref"}])
@pytest.mark.parametrize("label", [int, "A-{:05}".format])
def test_an_edited_row_is_known_by_its_id(held_back, loans, quick, options, label):
    table, new = numbered(loans(400), 0, label), numbered(loans(200, 1), 400, label)
    policy = quick(table, "risk", **options)
    edited = table.filter(~held_back(policy)).with_columns(pl.col("amount") + 50)
    for count in 1, 300:
        assert policy.certify(shuffled(pl.concat([new, edited[:count]]))).rows == 200
    assert policy.certify(pl.concat([new, edited]), id="none").rows == 500


@pytest.mark.slow
def test_row_numbers_that_start_again_are_no_ids(loans, quick):
    policy = quick(numbered(loans(400), 1), "risk")
    for rows in 10, 300, 900:
        assert policy.certify(numbered(loans(rows, 1), 1)).rows == rows
    assert policy.certify(loans(50, 1)).rows == 50


@pytest.mark.slow
def test_ids_tell_coarse_rows_apart(held_back, quick):
    table, new = numbered(ticks(600, 0), 0), numbered(ticks(200, 1), 600)
    policy = quick(table, "y", id="ref")
    given = shuffled(pl.concat([new, table.filter(~held_back(policy))[:7]]))
    assert policy.certify(given).rows == 200
    assert policy.certify(given.rename({"ref": "key"}), id="key").rows == 200
    with pytest.raises(mr.InputError, match="no column 'ref'"):
        policy.certify(given.drop("ref"))
