from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from minrisk.answers import TO_DO, mix
from minrisk.cli.destinations import check_plot
from minrisk.cli.options import (
    AS_FOUND,
    Costs,
    Data,
    Json,
    Plot,
    Reading,
    Sample,
    Scheduler,
    Seed,
    Spec,
    chosen_loss,
)
from minrisk.cli.output import notes, print_json, print_table, progress_bar, say
from minrisk.cli.showing import Verbose, print_answer
from minrisk.errors import InputError, listing
from minrisk.words import counted, figure

if TYPE_CHECKING:
    from minrisk.losses import Loss
    from minrisk.models.density import Ranking

Prior = Annotated[
    str | None,
    Parameter(
        help="beta(a,b), dirichlet(alpha), gamma(shape,rate), pareto(alpha,scale), "
        "normal(mean,variance,noise_variance) or normal-inverse-gamma(mean,strength,alpha,scale)."
    ),
]
_KEYS = ("name", "parameters", "log_likelihood", "aic", "bic", "weight", "p_value", "gap")


def distribution(
    data: Data,
    /,
    *,
    column: Annotated[str, Parameter(help="The column to fit.", metavar="COL")],
    costs: Costs = None,
    loss: Spec = None,
    prior: Prior = None,
    plot: Plot = None,
    seed: Seed = 0,
    json: Json = False,
    verbose: Verbose = False,
    sample: Sample = None,
    scheduler: Scheduler = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Rank the distributions that a column may follow, and decide about its next value."""
    from minrisk.models.density import rank_distributions

    check_plot(plot, data, costs)
    chosen = chosen_loss(costs, loss)
    if chosen is not None and chosen.columns:
        raise InputError(f"these costs read {listing(chosen.columns)}; here they must be numbers")
    with progress_bar() as progress, reading.parts(data).running(scheduler, progress) as parts:
        ranking = rank_distributions(parts, column, prior=prior, seed=seed, sample=sample)
    notes(ranking.notes)
    result = {
        **{key: getattr(ranking, key) for key in ("column", "rows", "missing", "support")},
        "candidates": [{key: getattr(c, key) for key in _KEYS} for c in ranking.candidates],
        "fits": ranking.fits,
        "verdict": ranking.verdict,
        "posterior": _posterior(ranking),
        "decision": chosen and _decision(ranking, chosen),
        "notes": [*parts.notes, *ranking.notes],
    }
    if plot is not None:
        from minrisk.report.fitted import save_fit

        save_fit(ranking, plot)
    if json:
        print_json(result)
    else:
        _answer(ranking, result["decision"])
        if verbose:
            _print(ranking)
        if result["posterior"]:
            _print_posterior(result["posterior"])


def _posterior(ranking: "Ranking") -> dict[str, Any] | None:
    if (posterior := ranking.posterior) is None:
        return None
    mode = posterior.map()
    return {
        "name": posterior.name,
        "parameters": {k: v for k, v in vars(posterior).items() if k != "log_evidence"},
        "mean": posterior.mean(),
        "variance": posterior.var(),
        "interval": posterior.interval(),
        "map": mode.parameters,
        "map_note": mode.note,
        "log_evidence": posterior.log_evidence,
    }


def _decision(ranking: "Ranking", loss: "Loss") -> dict[str, Any]:
    """Return the decision and, when no family fits, what the rows alone would choose."""
    alone = None if ranking.fits else loss.decide(ranking.empirical)._asdict()
    return {"loss": str(loss), **ranking.decide(loss)._asdict(), "empirical": alone}


def _answer(ranking: "Ranking", decision: dict[str, Any] | None) -> None:
    missing = f", {ranking.missing:,} missing" * (ranking.missing > 0)
    support = ranking.support.replace("counts", "whole numbers from 0 up")
    values = [
        f"{listing([ranking.column])} has {counted(ranking.rows, 'value')}{missing} ({support})."
    ]
    seen: Any = ranking.empirical
    if ranking.sample is None:
        values.append(f"{mix(dict(zip(seen.classes, seen.probabilities, strict=True)))}.")
    else:
        low, middle, high = map(figure, seen.quantiles([0.05, 0.5, 0.95]).tolist())
        values.append(f"Half are up to {middle}, and nine in ten are from {low} to {high}.")
    to_do = (
        [f"for the next value, choose {_choice(decision)} ({decision['loss']})."]
        if decision
        else []
    )
    if decision and decision["empirical"]:
        to_do.append(f"As no family fits, compare the rows' own: {_choice(decision['empirical'])}.")
    print_answer({TO_DO: to_do, "Best fit": [ranking.verdict], "The column": values})


def _print(ranking: "Ranking") -> None:
    say()
    if ranking.sample is None:
        shares: Any = ranking.empirical
        values = zip(map(str, shares.classes), shares.probabilities.tolist(), strict=True)
        print_table(["value", "share"], values)
    else:
        rows = (
            [c.name, round(c.weight, 3), round(c.bic, 1), c.p_value, _named(c.parameters)]
            for c in ranking.candidates
        )
        print_table(["family", "weight", "BIC", "p of fit", "parameters"], rows)


def _print_posterior(found: dict[str, Any]) -> None:
    import numpy as np

    parameters = dict(found["parameters"])
    classes = parameters.pop("classes", None)
    say()
    say(f"Posterior: {found['name']} with {_named(parameters)}")
    rows: list[Any] = []
    for name, mean in found["mean"].items():
        columns: Any = mean, (found["map"] or {}).get(name), *found["interval"][name]
        labels = [f"P({label})" for label in classes[-np.size(mean) :]] if classes else [name]
        rows += zip(
            labels, *(np.broadcast_to(x, len(labels)).tolist() for x in columns), strict=True
        )
    print_table(["parameter", "mean", "mode", "2.5%", "97.5%"], rows)
    remark = f" Note: {found['map_note']}." * bool(found["map_note"])
    say(f"Log evidence: {figure(found['log_evidence'], 6)}.{remark}")


def _named(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{name} {_shown(value)}" for name, value in parameters.items())


def _shown(value: Any) -> str:
    if getattr(value, "ndim", 0):
        return "(" + "; ".join(map(_shown, value)) + ")"
    return figure(value) if isinstance(value, float) else str(value)


def _choice(decision: dict[str, Any]) -> str:
    return (
        f"{_shown(decision['action'])}, at an expected cost of {figure(decision['expected_loss'])}"
    )
