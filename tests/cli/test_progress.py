"""The bar names what is running; a callback hears of what has finished."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from rich.console import Console

import minrisk as mr
from minrisk.cli.progress import StepBar
from minrisk.passes import step
from minrisk.training import cross_validation


def drawn(bar):
    Console(file=(text := io.StringIO()), width=80).print(bar.line())
    return text.getvalue()


def test_a_finished_step_is_not_shown():
    bar = StepBar(str)
    bar.report("scoring", 1, 4)
    assert "scoring" in drawn(bar) and "25%" in drawn(bar)
    bar.report("scoring", 4, 4)
    assert "scoring" not in drawn(bar) and "%" not in drawn(bar)
    with step("outer"), ThreadPoolExecutor(1) as pool:
        own = pool.submit(step("aside")(drawn), bar).result()
        assert "aside" in own and "outer" not in own
        assert "outer" in drawn(bar) and "aside" not in drawn(bar)


def test_a_candidate_is_shown_while_it_is_fitted(monkeypatch):
    bar, real, shown, finished = StepBar(str), cross_validation._try_model, {}, []

    def fitting(problem, candidate):
        assert candidate.name not in finished
        shown[candidate.name] = drawn(bar)
        return real(problem, candidate)

    def progress(name, done, total):
        finished.append(name)
        bar.report(name, done, total)

    monkeypatch.setattr(cross_validation, "_try_model", fitting)
    monkeypatch.setattr(cross_validation, "cores", lambda: 1)
    x = np.random.default_rng(0).normal(size=80)
    mr.fit({"x": x, "y": x > 0.2}, "y", candidates=["lda", "logistic"], progress=progress)
    assert {"lda", "logistic"} <= set(shown) <= set(finished)
    for name, line in shown.items():
        assert [other for other in shown if other in line] == [name]
