"""Subtotals, footnotes and the Accounting format, as reports have them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from minrisk.errors import InputError
from minrisk.tables import ReadOptions, canonical, files, grid, infer_column, open_table

SALES = {"Lyon": [120.5, 80, 33], "Le Mans": [410, 95.25], "Nice": [70], "Metz": [18, 260, 44, 9]}
AMOUNTS = [amount for amounts in SALES.values() for amount in amounts]
ROWS = "".join(f"{city},ann,{x}\n" for city, amounts in SALES.items() for x in amounts)
TABLE = "city,clerk,amount\n" + ROWS


def report(label, grand=None, of=sum, row="{city},ann,{x}", above=False, wider=None):
    lines, cities = [], list(SALES)
    for k, (city, amounts) in enumerate(SALES.items()):
        rows = [row.format(city=city, x=x) for x in amounts]
        total = label.format(city=city, x=of(amounts))
        lines += [total, *rows] if above else [*rows, total]
        if wider and k % 2:
            lines.append(wider.format(x=sum(SALES[cities[k - 1]] + amounts)))
    lines += [grand.format(x=of(AMOUNTS))] if grand else []
    return "\n".join(["city,clerk,amount", *lines]) + "\n"


REPORTS = {
    "english": report("{city} Total,,{x}", "Grand Total,,{x}"),
    "no grand total": report("{city} Total,,{x}"),
    "german": report("{city} Ergebnis,,{x}", "Gesamtergebnis,,{x}"),
    "japanese": report("{city} 集計,,{x}", "総計,,{x}"),
    "word first": report("Razem {city},all,{x}", "Suma,all,{x}"),
    "one label": report("{city},Yhteensä,{x}", "Kaikki,Yhteensä,{x}"),
    "no label": report(",,{x}", ",,{x}"),
    "rounded": report("{city} Total,-,{x:.1f}"),
    "currency": report('Σ,,"${x:,.2f}"', row="{city},ann,${x}"),
    "averages": report("{city} Moyenne,,{x}", "Moyenne,,{x}", of=np.mean),
    "not worked out": report("{city} Total,,0", "Grand Total,,0"),
    "two levels": report("{city},Somma,{x}", "Italia,,{x}", wider="Regione,,{x}"),
    "above": report("{city},,{x}", row=",ann,{x}", above=True),
    "above and below": report("{city},,{x}", "Grand Total,,{x}", row=",ann,{x}", above=True),
    "with a footnote": report("{city} Total,,{x}", "Grand Total,,{x}") + "Source: ledger,,\n",
}


@pytest.mark.parametrize("way", REPORTS)
def test_subtotals_are_totals(read, way):
    with pytest.raises(InputError, match=r"line [25] looks like a row of totals"):
        read(REPORTS[way])
    assert read(REPORTS[way], totals="drop").numbers("amount").tolist() == AMOUNTS
    assert len(read(REPORTS[way], totals="keep")) == REPORTS[way].count("\n") - 1


def test_a_row_that_is_marked_like_a_subtotal_but_is_summed_stays(read):
    text = REPORTS["english"].replace("Metz,ann,260", "Colgate Total,,260")
    assert read(text, totals="drop").numbers("amount").tolist() == AMOUNTS


def test_subtotals_are_found_all_through_a_file_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIECE_BYTES", 300)
    monkeypatch.setattr(grid, "_WINDOW", 90)
    amounts = np.random.default_rng(0).integers(100, 999, (30, 5))
    groups = (
        "".join(f"c{k},a,{x}\n" for x in own) + f",,{own.sum()}\n" for k, own in enumerate(amounts)
    )
    (path := tmp_path / "t.csv").write_text("city,clerk,amount\n" + "".join(groups))
    table = open_table(path, ReadOptions(totals="drop")).whole()
    assert_array_equal(table.numbers("amount"), amounts.ravel())


@pytest.mark.parametrize(
    "rows",
    [
        "a,x,1\na,x,2\nb,,3\n" * 20,
        "Virginia,a,5\nWest Virginia,,7\nYork,b,9\nNew York,,4\n",
        ROWS + "Colgate Total,bo,12\nLyon,ann,40\nSensodyne Total,bo,31\n",
    ],
)
def test_rows_that_only_look_like_subtotals_stay(read, rows):
    assert len(read("city,clerk,amount\n" + rows)) == rows.count("\n")


@pytest.mark.parametrize(
    "foot",
    [
        "Source: ledger,,\nAll amounts are in euros and before tax,,\n",
        "Source: ledger\nAll amounts are in euros and before tax\n",
        "Prices exclude VAT,,\nInternal use,,\n",
        "Vertraulich,,\n* vorläufig,,\n",
        ",,\nConfidential,,\n",
        "出典: 台帳,,\n",
        ",,Page 1 of 1\n",
    ],
)
def test_footnotes_are_not_rows(read, foot):
    table = read(TABLE + foot)
    assert table.numbers("amount").tolist() == AMOUNTS
    assert "footnotes" in table.notes[-1]


def test_a_word_under_numbers_is_a_footnote(read):
    assert len(read("x,y\n1,2\n3,4\n5,6\nProvisional,\n")) == 3


@pytest.mark.parametrize("last", ["Lyon,,", "Paris,,", "Aix en Provence,,", "N/A,,", ",bo,", ",,7"])
def test_a_row_with_one_cell_is_still_a_row(read, last):
    assert len(read(TABLE + last)) == len(AMOUNTS) + 1


def test_a_file_that_is_cut_short_has_no_footnote(read):
    with pytest.raises(InputError, match="line 12 has 1 cell"):
        read(TABLE + "Ly")


@pytest.mark.parametrize(
    "cells",
    [
        [" $1,200.00 ", " $(2,363.37)", " $-   "],
        [" $   1,200.00 ", " $  (2,363.37)", " $      -   "],
        [" £1,200.00 ", "-£2,363.37 ", " £-   "],
        [" 1.200,00 € ", "- 2.363,37 € ", " -   € "],
        ["1 200,00 EUR", "(2 363,37) EUR", "- EUR"],
        [" 1,200.00 ", " (2,363.37)", " -   "],
    ],
)
def test_the_accounting_format(read, cells):
    table = read("n;amount\n" + "".join(f"1;{cell}\n" for cell in cells))
    assert canonical(table, infer_column(table, "amount")).tolist() == [1200, -2363.37, 0]


def test_a_plain_dash_is_still_missing(read):
    assert_array_equal(read("n;x\n1;-\n2; - \n3;$5\n").numbers("x"), [np.nan, np.nan, 5])


def test_a_column_of_version_1_reads_as_it_did(read):
    table = read("n;x\n1;$(7)\n2; -   \n3;$5\n4;($6)\n")
    column = replace(infer_column(table, "x"), version1=True)
    assert_array_equal(canonical(table, column), [np.nan, np.nan, 5, -6])
