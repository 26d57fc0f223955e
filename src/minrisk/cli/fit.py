from dataclasses import asdict, replace
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from minrisk.cli.destinations import check_model_output, check_report
from minrisk.cli.options import (
    AS_FOUND,
    AS_THEY_COME,
    NO_LOG,
    Baseline,
    BaseRate,
    By,
    Cap,
    Columns,
    Confidence,
    Costs,
    Data,
    Json,
    Limits,
    Logged,
    Memory,
    NoEffect,
    Reading,
    Report,
    RowId,
    Sample,
    Scheduler,
    Seed,
    Spec,
    Target,
    Using,
    chosen_loss,
)
from minrisk.cli.output import note, progress_bar
from minrisk.cli.showing import BRIEFLY, Showing, source_name
from minrisk.cli.summary import note_saved, print_policy

_MODELS = Parameter(group=Group("Models", sort_key=1))


def fit(
    data: Data,
    /,
    *,
    target: Target,
    costs: Costs = None,
    loss: Spec = None,
    output: Annotated[
        str | None, Parameter(alias="-o", help="The model file to write.", metavar="MODEL")
    ] = None,
    report: Report = None,
    fingerprints: Annotated[
        bool,
        Parameter(
            negative="--no-fingerprints",
            help="Save MODEL.private, the rows' fingerprints, for certify.",
        ),
    ] = True,
    holdout: Annotated[
        float | Literal["auto"],
        Parameter(
            help="The share of rows set aside for the certificate.",
            metavar="SHARE",
            show_choices=False,
        ),
    ] = "auto",
    id: RowId = None,
    confidence: Confidence = 0.95,
    baseline: Baseline = None,
    cap: Cap = None,
    base_rate: BaseRate = (),
    limits: Limits = (),
    by: By = None,
    seed: Seed = 0,
    json: Json = False,
    scores: Annotated[
        Columns,
        _MODELS,
        Parameter(
            help="Calibrate another model's output, and read no other input. One column, or one "
            "for each class.",
            metavar="COL",
        ),
    ] = (),
    model: Annotated[
        str | None, _MODELS, Parameter(help="Ship this one candidate.", metavar="NAME")
    ] = None,
    candidates: Annotated[
        Columns, _MODELS, Parameter(help="Compare only these.", metavar="NAME")
    ] = (),
    select: Annotated[
        str,
        _MODELS,
        Parameter(help="stack, or the best by k-fold, holdout, aic, bic or evidence."),
    ] = "stack",
    average: Annotated[
        bool, _MODELS, Parameter(help="Average by aic, bic or evidence.", show_default=False)
    ] = False,
    effort: Annotated[str, _MODELS, Parameter(help="low, normal or high.")] = "normal",
    time_limit: Annotated[
        float | None,
        _MODELS,
        Parameter(help="Return the best model so far after this long.", metavar="SECONDS"),
    ] = None,
    monotone: Annotated[
        Columns,
        _MODELS,
        Parameter(
            help="An input that may move the prediction only one way: income=down, or for one "
            "class's chance, income=down:bad.",
            metavar="COL=WAY",
        ),
    ] = (),
    transfer_from: Annotated[
        str | None, _MODELS, Parameter(help="Start from a related task's model.", metavar="MODEL")
    ] = None,
    sample: Sample = None,
    memory: Memory = 0.2,
    scheduler: Scheduler = None,
    showing: Showing = BRIEFLY,
    using: Using = AS_THEY_COME,
    logged: Logged = NO_LOG,
    no_effect: NoEffect = False,
    reading: Reading = AS_FOUND,
) -> None:
    """Fit decisions to a table and its costs, and certify them."""
    check_model_output(output, data, costs, transfer_from)
    check_report(report, data, costs, output, transfer_from)
    with progress_bar() as progress:
        import minrisk

        chosen = chosen_loss(costs, loss)
        policy = minrisk.fit(
            reading.parts(data),
            target,
            chosen,
            holdout=holdout,
            id=id,
            confidence=confidence,
            baseline=baseline,
            cap=cap,
            base_rate=",".join(base_rate) or None,
            limits=limits,
            by=by,
            seed=seed,
            scores=scores,
            model=model,
            candidates=candidates or None,
            select=select,
            average=average,
            effort=effort,
            time_limit=time_limit,
            monotone=monotone,
            memory=memory,
            transfer_from=transfer_from,
            sample=sample,
            scheduler=scheduler,
            progress=progress,
            no_effect=no_effect,
            **asdict(logged),
            **asdict(using),
            **asdict(showing.money()),
        )
    policy = replace(policy, source=source_name(data, reading))
    if output is not None:
        policy.save(output, fingerprints=fingerprints)
    print_policy(policy, json, showing)
    note_saved(output)
    if report is not None:  # last, so that a failure here loses nothing else
        minrisk.report.write_page(policy, report)
        note(f"Wrote {report}")
