"""Totals, titles, short years and euros, as spreadsheets export them."""

from datetime import date

import pytest
from numpy.testing import assert_array_equal

from minrisk.errors import InputError
from minrisk.tables import canonical, infer_schema

LOANS = "name,amount,risk\nann,10,good\nbo,25.5,bad\ncy,40,good\ndi,7,bad\n"


@pytest.mark.parametrize(
    "foot",
    [
        ",82.5,",
        ",0,",
        "Total (4 loans),82.5,",
        "Gesamtergebnis,82.5,4",
        "Total general,82.5,4",
        "Total,82.5,\nAverage,20.6,",
        "Total,82.5,\n\nPrinted on Monday,,",
    ],
)
def test_a_foot_stops_the_reading_until_it_is_settled(read, foot):
    with pytest.raises(InputError, match=r"line 6 .* --totals"):
        read(LOANS + foot)
    assert read(LOANS + foot, totals="drop").texts("name") == ["ann", "bo", "cy", "di"]
    assert len(read(LOANS + foot, totals="keep")) > 4


@pytest.mark.parametrize("last", ["Total Energies,90,good", "ed,82.5,", ",30,", ",900,"])
def test_an_odd_last_row_is_still_a_row(read, last):
    assert len(read(LOANS + last)) == 5


def test_a_labelled_title_is_not_the_header(read):
    assert read("Customer:,ACME,\n" + LOANS).names == ["name", "amount", "risk"]


@pytest.mark.parametrize("years", [(1945, 2000), (1935, 2008), (1995, 2025), (2020, 2056)])
@pytest.mark.parametrize("fitted", ["%Y-%m-%d", "%m/%d/%y"])
def test_two_digit_years_fall_beside_the_fitted_ones(read, years, fitted):
    def written(style):
        return read("n,day\n" + "".join(f"1,{date(y, 3, 25):{style}}\n" for y in range(*years)))

    [column] = infer_schema(written(fitted), ["day"]).columns
    full, short = (canonical(written(style), column) for style in ("%Y-%m-%d", "%m/%d/%y"))
    assert_array_equal(full, short)


def test_a_point_in_euros_may_be_for_thousands(read):
    text = "item\tprice\na\t1.250 €\nb\t100 €\n"
    with pytest.raises(InputError, match="--decimal"):
        read(text).numbers("price")
    assert read(text, decimal=",").numbers("price").tolist() == [1250, 100]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_needs_its_name(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(LOANS.encode(encoding))
    assert len(read(LOANS.encode(encoding), encoding=encoding)) == 4
