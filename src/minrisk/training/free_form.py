"""The blend that assumes no shape, which is tried after all the other candidates."""

from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.distributions import Distribution
from minrisk.distributions.base import Derived
from minrisk.models.nonlinear.free_form import FreeForm
from minrisk.models.nonlinear.grid import Grid
from minrisk.training.candidates import PROBABILISTIC
from minrisk.training.cross_validation import CVResult, log_scores, scored
from minrisk.training.problem import Problem

FREE_FORM = "free-form-blend"
_MOST_JUDGED = 5000  # rows


def try_free_form(
    problem: Problem, results: list[CVResult], rival: Floats | None = None
) -> CVResult | None:
    """Its results, if it can be fitted and beats the log scores of any `rival`."""
    plain = next((t for t in results if t.name == "blend" and t.at_width), None)
    if plain is None or plain.dists is None or problem.monotone:
        return None
    rows, blend, adapt = problem.scored, plain.fit(), problem.target.adapt
    X, y, w = problem.inputs.view("dense")[rows], problem.y[rows], problem.weights[rows]
    if (grid := Grid.of(y, w, problem.target.task == "count")) is None:
        return None
    # The blend gives its forecast before it is rounded or censored.
    forecast = np.vstack(
        [blend.forecast(d.base if isinstance(d, Derived) else d) for d in plain.dists]
    )

    def part(rows: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        return forecast[rows], X[rows], y[rows], w[rows]

    def predict(model: FreeForm, rows: Ints) -> Distribution:
        return adapt(model.predict(forecast[rows], X[rows]))

    def leads(scores: Floats, judged: Ints, errors: float) -> bool:
        """Whether these scores beat the rival's by so many standard errors."""
        if rival is None:
            return True
        gains = np.clip(np.maximum(scores, -1e9) - np.maximum(rival[judged], -1e9), -20, 20)
        gain, error = problem.units.take(rows[judged]).mean_and_error(gains)
        return bool(gain > errors * error)

    def scores(model: FreeForm, judged: Ints) -> tuple[Floats, Ints]:
        judged = judged[:: 1 + len(judged) // _MOST_JUDGED]
        return predict(model, judged).logpdf(y[judged]), judged

    every = np.arange(len(y))
    # Most targets stop here, where it fails to lead even on the rows that it was fitted to.
    if not (model := FreeForm.of(*part(every), grid)) or not leads(*scores(model, every), 2):
        return None
    if problem.units.order is not None and rival is not None:
        # Its folds learn from later rows, so a drift in the misses would pass for a shape.
        early, late = np.split(every, [3 * len(y) // 4])
        if not (past := FreeForm.of(*part(early), grid)) or not leads(*scores(past, late), 0):
            return None
    dists = [predict(model.refitted(*part(train)), test) for train, test in problem.second_folds]
    if not leads(log_scores(problem, dists), every, 2):
        return None
    made = replace(blend, free_form=model)
    return CVResult(FREE_FORM, PROBABILISTIC, lambda: made, **scored(problem, dists))
