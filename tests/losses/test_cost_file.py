"""A cost file is read as its writer meant, or reading stops and says what to write."""

import numpy as np
import pytest
from xlsxwriter import Workbook

import minrisk as mr
from minrisk.distributions import Categorical


@pytest.fixture
def read(tmp_path):
    def costs(text):
        (tmp_path / "costs.csv").write_text(text, "utf-8")
        return mr.CostMatrix.read(tmp_path / "costs.csv")

    return costs


def two_cells(separator, cell, other):
    return f'action{separator}good{separator}bad\nyes{separator}"{other}"{separator}"{cell}"\n'


@pytest.mark.parametrize(
    ("separator", "cell", "other", "cost"),
    [
        (";", "1.500+amount", "900,5", 3500),
        (";", "1.500+amount", "0,1*amount", 3500),
        (";", "1.500,5 + amount", "0", 3500.5),
        (";", "1.500+amount", "0.25", 2001.5),
        (";", "min(0,6*amount; 1.100)", "0", 1100),
        (";", "min(amount,500)", "0,5", 500),
        (";", "1 050,5 €", "0", 1050.5),
        (",", "1.500+amount", "900", 2001.5),
        (",", "$1,500", "0", 1500),
        (",", "$1,500 + amount", "0", 3500),
        (",", "1,500 + amount", "0.5", 3500),
        (",", "max(amount-2100,0)", "1.500", 0),
        (",", "min(amount, $1,500)", "0", 1500),
        (",", "(100)", "0", -100),
        (",", "(amount+1)*(amount-1999)", "0", 2001),
    ],
)
def test_numbers_follow_the_file(read, separator, cell, other, cost):
    assert read(two_cells(separator, cell, other))("yes", "bad", {"amount": 2000}) == cost


@pytest.mark.parametrize(
    ("separator", "cell", "advice"),
    [
        (";", "1.500+amount", "write 1500 or 1.5,"),
        ("\t", "1.250 €", "write 1250 or 1.25,"),
        (",", "EUR 1.250", "write 1250 or 1.25,"),
        (";", "1.125", "write 1125 or 1.1250,"),
        (",", "1,500", "write 1500 or 1,5,"),
        (",", "min(amount,1,500)", "one number or two"),
        (";", "max(amount-100,0)", "needs two values"),
        (",", "(0.1*amount)", "minus sign"),
        (",", "(100)+amount", "minus sign"),
        (",", "", "write 0"),
        (",", "5k", "out of place"),
        (",", "1/0", "finite"),
    ],
)
def test_a_doubtful_cell_is_named(read, separator, cell, advice):
    with pytest.raises(mr.InputError, match=r"costs\.csv', line 2, column 'bad'") as error:
        read(two_cells(separator, cell, "900"))
    assert advice in str(error.value)
    assert "--" not in str(error.value).partition("costs.csv")[2]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("action,good,bad\nyes,0,min(amount,500)\nno,1,0\n", "needs quotes"),
        (",good,bad\nyes,0,5\nno,1,0\n", "write 'action' there"),
        ("action,good,bad,comment\nyes,0,5,risky\nno,1,0,\n", "take any comments out"),
        ("action,good,bad,x\nyes,0,5,we lose it\nno,1,0,lost margin\n", "take any comments out"),
        ("action,good,bad\nyes,0,5\naction,good,bad\nno,1,0\n", "repeats the header"),
    ],
)
def test_a_bad_layout_names_no_option(read, text, advice):
    with pytest.raises(mr.InputError, match=advice) as error:
        read(text)
    assert "--" not in str(error.value).partition("costs.csv")[2]


def test_a_sheets_own_number_is_not_regrouped(tmp_path):
    with Workbook(tmp_path / "costs.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["action", "good", "bad"])
        sheet.write_row(1, 0, ["yes", 1.125, "0,6*amount"])
    costs = mr.CostMatrix.read(tmp_path / "costs.xlsx").to_dict()
    assert costs == {"yes": {"good": 1.125, "bad": "0.6*amount"}}


def test_zero_and_one_price_false_and_true():
    costs = mr.CostMatrix({"go": {1: 5, 0: 0}, "stop": {1: 0, 0: 1}})
    dist = Categorical([0.7, 0.3], [False, True])
    assert costs.expected_by_action(dist) == pytest.approx([1.5, 0.7])
    assert costs("go", np.array([True, False])).tolist() == [5, 0]


def test_a_flat_cost_is_exact():
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], 200)
    costs = mr.CostMatrix({"review": dict.fromkeys("abc", 50)})
    assert set(costs.decide(Categorical(chances, list("abc"))).expected_loss) == {50}
