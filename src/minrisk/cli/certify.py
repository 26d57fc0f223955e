import math
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from minrisk.cli.options import (
    AS_FOUND,
    AllNew,
    AtMost,
    Baseline,
    BaseRate,
    Cap,
    Costs,
    Data,
    Groups,
    Independent,
    Json,
    Model,
    Reading,
    RowId,
    Sample,
    Scheduler,
    Spec,
    Time,
    check_output,
    chosen_loss,
)
from minrisk.cli.output import print_json, progress_bar, say
from minrisk.cli.summary import certificate_json, print_certificate
from minrisk.errors import InputError
from minrisk.words import figure


def certify(
    model: Model,
    data: Data,
    /,
    *,
    costs: Costs = None,
    loss: Spec = None,
    at_most: AtMost = None,
    cap: Cap = None,
    confidence: Annotated[
        float | None, Parameter(help="The chance that a bound holds. By default, the fit's.")
    ] = None,
    baseline: Baseline = None,
    base_rate: BaseRate = (),
    all_new: AllNew = False,
    id: RowId = None,
    groups: Groups = None,
    time: Time = None,
    independent: Independent = False,
    watch: Annotated[
        bool,
        Parameter(
            help="Add DATA's new rows to the evidence so far, and exit with status 1 once the cost "
            "has exceeded the certified bound, or --at-most.",
            show_default=False,
        ),
    ] = False,
    state: Annotated[
        str | None,
        Parameter(
            help="Where --watch keeps its evidence. By default, MODEL.watch.", metavar="FILE"
        ),
    ] = None,
    json: Json = False,
    sample: Sample = None,
    scheduler: Scheduler = None,
    reading: Reading = AS_FOUND,
) -> int:
    """Certify a model on other labelled rows, or under other costs."""
    from minrisk.files import load_fitted
    from minrisk.policy.policy import as_policy

    if at_most is not None and math.isnan(at_most):
        raise InputError("--at-most must be a number")
    policy, chosen = as_policy(load_fitted(model, "certify"), "certify"), chosen_loss(costs, loss)
    if watch:
        from minrisk.policy import watching
        from minrisk.tables import ReadOptions

        if baseline is not None:
            raise InputError("--watch follows the cost and not the saving; leave out --baseline")
        if base_rate:
            raise InputError("--watch takes the rows as they come; leave out --base-rate")
        if sample is not None or scheduler is not None:
            raise InputError("--watch reads each batch whole; leave out --sample and --scheduler")
        if id is not None or time is not None or groups not in (None, "none"):
            raise InputError("--watch takes its IDs, groups and time from the fit")
        state = f"{model}.watch" if state is None else state
        check_output(state, model, data, costs)
        verdict = watching.watch(
            policy,
            data,
            state,
            chosen,
            at_most=at_most,
            confidence=confidence,
            cap=cap,
            all_new=all_new,
            independent=independent or groups == "none",
            reading=ReadOptions(**asdict(reading)),
        )
        if json:
            print_json(asdict(verdict) | {"text": str(verdict), "state": state})
        else:
            say(*verdict.sentences())
        return int(verdict.alarm)
    if state is not None:
        raise InputError("--state is for --watch")
    with progress_bar() as progress:
        certificate = policy.certify(
            reading.parts(data),
            chosen,
            confidence=confidence,
            cap=cap,
            baseline=baseline,
            base_rate=",".join(base_rate) or None,
            all_new=all_new,
            id=id,
            groups=groups,
            time=time,
            independent=independent,
            sample=sample,
            scheduler=scheduler,
            progress=progress,
        )
    met = None if at_most is None else certificate.proves(at_most)
    if json:
        print_json(certificate_json(certificate) | {"at_most": at_most, "certified": met})
    else:
        print_certificate(certificate)
        if at_most is not None:
            word = "Certified" if met else "Not certified"
            capped = "" if certificate.cap is None else ", under the cap"
            some = ", on rows like the labelled ones" if certificate.unlabelled_rows else ""
            say(f"{word}: at most {figure(at_most, 12)} per row{capped}{some}.")
    return int(met is False)
