import base64
import html
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import minrisk as mr
from minrisk.cli import main

pytestmark = pytest.mark.slow

# These need promises, segments, a log or a forecast, and are tested with those.
OTHERS = {"plot_fan", "plot_gain", "plot_limit", "plot_segments", "plot_steps", "plot_who_gains"}
PLOTS = sorted({name for name in mr.report.__all__ if name.startswith("plot_")} - OTHERS)


class Parsed(HTMLParser):
    """A page's tags, attributes and text, and its charts."""

    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(page)
        sources = [value for name, value in self.attributes if name == "src"]
        self.charts = [
            ElementTree.fromstring(base64.b64decode(s.removeprefix("data:image/svg+xml;base64,")))
            for s in sources
        ]
        self.labels = [
            "".join(node.itertext())
            for chart in self.charts
            for node in chart.iter("{http://www.w3.org/2000/svg}text")
        ]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.some_cases(12)
def test_every_kind_of_policy_has_a_page_that_needs_nothing_else(kind, fitted, page_of):
    policy, page = fitted(kind), Parsed(page_of(kind))
    verdict = policy.certificate.sentences() if policy.certificate else ["No guarantee"]
    assert all(sentence in page.text for sentence in verdict)
    assert page.text.count("How to read this") == len(page.charts) > 0
    assert not page.tags & {"script", "link", "a", "iframe", "object"}
    assert not re.search(r"https?:|url\(|@import|\b(nan|None)\b", page.text)
    links = [v for c in page.charts for n in c.iter() for k, v in n.items() if k.endswith("href")]
    assert all(link.startswith(("#", "data:")) for link in links)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "classes",
            "Choose 'approve' when the chance of risk = 'bad' is below 16.7%, and 'decline'",
        ),
        ("numbers", "enough to cover 'size' 80% of the time"),
        ("no certificate", "400 rows in cross-validation"),
        ("no certificate", "that the model learned from"),
        ("classes", "100 rows held back"),
        ("withheld", "No saving is given"),
        ("wide", "of 300 columns most correlated"),
    ],
)
def test_wording(name, words, page_of):
    assert words in Parsed(page_of(name)).text


def test_a_middle_action_has_its_own_stretch(table):
    costs = {"keep": {"good": 0, "bad": 10}, "ask": {"good": 1, "bad": 1}}
    costs |= {"drop": {"good": 4, "bad": 0}, "never": {"good": 9, "bad": 9}}
    policy = mr.fit(table.select("risk"), "risk", costs)
    assert policy.answer().parts["What to do"][0] == (
        "Choose 'keep' when the chance of risk = 'bad' is below 10%, 'ask' from there to 75%, "
        "and 'drop' above that."
    )


def test_a_backtest_is_never_called_a_guarantee(page_of):
    text = Parsed(page_of("backtest")).text
    assert text.count("guarantee") == text.count("not a guarantee") + text.count("No guarantee") > 0
    assert "Certified" not in text


def test_a_giveaway_comes_before_the_certificate(page_of):
    text = Parsed(page_of("giveaway")).text
    assert text.index("'repaid' gives the target away") < text.index("With 95% confidence")


def test_odd_names_stay_text(page_of, odd_names):
    (columns, classes), page = odd_names, Parsed(page_of("odd names"))
    assert page.tags == Parsed(page_of("classes")).tags
    assert len(page.charts) == len(Parsed(page_of("classes")).charts)
    assert all(name in page.text for name in [*columns, *classes])
    assert {columns[1], classes[1]} <= set(page.labels)  # no mathematics
    assert any(label.startswith("顧客の年間") for label in page.labels)


@pytest.mark.parametrize("name", ["costs by row", "neighbours", "censored"])
def test_no_cell_of_the_table_is_shown(name, page_of, table):
    page = Parsed(page_of(name))
    shown = set(re.findall(r"\d+\.\d{4,}", " ".join([page.text, *page.labels])))
    cells = table.select("amount", "size").to_numpy().ravel()
    assert not shown & {f"{cell:.{places}f}" for cell in cells for places in range(4, 17)}


def test_no_identifier_or_category_is_shown(table):
    names = [f"Person-{row:04x}" for row in range(400)]
    towns = [f"Townsville-{'abc'[row % 3]}" for row in range(400)]
    cells = table.select("signal", "risk").to_dict() | {"name": names, "town": towns}
    page = Parsed(mr.report.page(mr.fit(cells, "risk", candidates=["logistic"])))
    assert "town" in page.labels
    assert not re.search("person-|townsville", " ".join([page.text, *page.labels]), re.I)


@pytest.mark.parametrize("name", ["costs by row", "numbers"])
def test_a_loaded_policy_gives_the_same_page(name, fitted, page_of, tmp_path):
    fitted(name).save(tmp_path / "model")
    assert mr.report.page(mr.load(tmp_path / "model")) == page_of(name)


def test_a_loaded_policy_whose_loss_was_a_function(fitted, tmp_path):
    fitted("function").save(tmp_path / "model")
    assert "which the model file does not hold" in mr.report.page(mr.load(tmp_path / "model"))


def test_a_notebook_gets_the_page_in_a_frame(fitted, page_of):
    framed = fitted("four rows")._repr_html_()
    assert Parsed(framed).tags == {"iframe"}
    assert html.unescape(re.search('srcdoc="([^"]*)"', framed)[1]) == page_of("four rows")


@pytest.mark.parametrize("plot", PLOTS)
def test_each_plot_draws_on_the_axes_given(plot, fitted):
    ax = Figure().add_subplot()
    assert getattr(mr.report, plot)(fitted("classes"), ax) is ax
    assert ax.has_data()


def test_a_plot_that_a_policy_lacks_is_refused(fitted):
    with pytest.raises(mr.InputError, match="no predicted chances"):
        mr.report.plot_calibration(fitted("rule for classes"), Figure().add_subplot())


def test_the_page_leaves_pyplot_and_settings_alone(fitted, page_of, tmp_path):
    fitted("four rows").save(tmp_path / "model")
    program = (
        "import sys, matplotlib, minrisk; matplotlib.rcParams['text.usetex'] = True;"
        "minrisk.report.write_page(minrisk.load('model'), 'page.html');"
        "assert 'matplotlib.pyplot' not in sys.modules and matplotlib.rcParams['text.usetex']"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "page.html").read_text("utf-8") == page_of("four rows")


@pytest.fixture
def fit(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.select("signal", "risk").write_csv("t.csv")
    return ["fit", "t.csv", "--target", "risk", "--candidates", "logistic", "-o", "model"]


def test_fit_and_show_write_the_same_report(fit, tmp_path):
    assert main([*fit, "--report", "a.html"]) == main(["show", "model", "--report", "b.html"]) == 0
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    assert main(["show", "model", "--report", "model"]) == 2


@pytest.mark.parametrize("path", ["t.csv", "./model", "absent/page.html"])
def test_a_report_that_cannot_be_written_is_refused_before_the_fit(path, fit, tmp_path):
    assert main([*fit, "--report", path]) == 2
    assert not (tmp_path / "model").exists()


def test_a_failed_report_loses_neither_the_model_nor_the_old_page(fit, tmp_path, monkeypatch):
    def fail(policy):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("minrisk.report.document.page", fail)
    (tmp_path / "a.html").write_text("old")
    assert main([*fit, "--report", "a.html"]) == 2
    assert mr.load("model").certificate
    assert (tmp_path / "a.html").read_text() == "old"
