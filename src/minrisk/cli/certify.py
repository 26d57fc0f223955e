import math
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from minrisk.cli.destinations import check_model_output, check_output
from minrisk.cli.options import (
    AS_FOUND,
    NO_LOG,
    AllNew,
    AtMost,
    Baseline,
    BaseRate,
    By,
    Cap,
    Costs,
    Data,
    Groups,
    Independent,
    Json,
    Limits,
    Logged,
    Model,
    NoEffect,
    Reading,
    RowId,
    Sample,
    Scheduler,
    Spec,
    Time,
    chosen_loss,
)
from minrisk.cli.output import note, print_json, progress_bar, say
from minrisk.cli.showing import BRIEFLY, Showing, print_answer
from minrisk.cli.summary import certificate_json, note_saved, print_certificate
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
    against: Annotated[
        str | None,
        Parameter(
            help="Exit with status 1 unless MODEL is proven to cost less than this one.",
            metavar="OLD",
        ),
    ] = None,
    base_rate: BaseRate = (),
    limits: Annotated[
        Limits, Parameter(help="A limit on future rows to check, or with -o to keep. Repeatable.")
    ] = (),
    output: Annotated[
        str | None,
        Parameter(alias="-o", help="Save a model that keeps these limits.", metavar="NEW"),
    ] = None,
    by: By = None,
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
    showing: Showing = BRIEFLY,
    logged: Logged = NO_LOG,
    no_effect: NoEffect = False,
    reading: Reading = AS_FOUND,
) -> int:
    """Certify a model on other labelled rows, or under other costs."""
    from minrisk.certify import champion
    from minrisk.certify.answer import answer, as_promised, qualifications
    from minrisk.files import load_fitted
    from minrisk.policy.policy import Policy, as_policy
    from minrisk.rules.limits import parse_limits

    if at_most is not None and math.isnan(at_most):
        raise InputError("--at-most must be a number")
    policy, chosen = as_policy(load_fitted(model, "certify"), "certify"), chosen_loss(costs, loss)
    if watch:
        from minrisk.policy import watching
        from minrisk.tables import ReadOptions

        if baseline is not None or against is not None:
            rival = "--baseline" if against is None else "--against"
            raise InputError(f"--watch follows the cost and not the saving; leave out {rival}")
        if limits or output is not None or by is not None:
            raise InputError(
                "--watch follows the model's own bounds; leave out --limit, -o and --by"
            )
        if logged != NO_LOG:
            raise InputError("--watch can't follow a log; use `certify` or `audit` on it")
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
            say(*verdict.sentences(showing.money(policy.money)))
        return int(verdict.alarm)
    if state is not None:
        raise InputError("--state is for --watch")
    check_model_output(output, data, costs)
    with progress_bar() as progress:
        made = (policy.certify if output is None else policy.with_limits)(
            reading.parts(data),
            loss=chosen,
            limits=limits,
            by=by,
            confidence=confidence,
            cap=cap,
            baseline=baseline,
            against=against,
            base_rate=",".join(base_rate) or None,
            all_new=all_new,
            id=id,
            groups=groups,
            time=time,
            independent=independent,
            sample=sample,
            scheduler=scheduler,
            progress=progress,
            no_effect=no_effect,
            **asdict(logged),
        )
    certificate = made.certificate if isinstance(made, Policy) else made
    assert certificate is not None
    met = None if at_most is None else certificate.proves(at_most)
    asked = [str(limit) for limit in parse_limits(limits)] if output is None else []
    kept = [each.holds for each in certificate.limits if each.limit in asked]
    verdicts = [*kept, *[met] * (met is not None)]
    money = showing.money(policy.money)
    outcome = None if against is None else champion.verdict(certificate, money)
    if against is not None:
        verdicts.append(bool(certificate.saving and certificate.saving.proven))
    if isinstance(made, Policy) and output is not None:
        made.save(output)
    if json:
        certified = all(verdicts) if verdicts else None
        asked_for = {"at_most": at_most, "against": against, "verdict": outcome}
        print_json(certificate_json(certificate) | asked_for | {"certified": certified})
    else:
        said = [outcome or ""]
        if at_most is not None:
            word = "Certified" if met else "Not certified"
            only = qualifications(certificate, certificate.cap, money)
            said.append(f"{word}: at most {figure(at_most, 12)} per row{only}.")
        if not (any(said) or chosen or cap is not None or base_rate or limits or output):
            said += as_promised(certificate, policy.certificate, money)
        print_answer({"Verdict": said} | answer(certificate, money))
        print_certificate(certificate, showing.verbose)
    if output is not None:
        note_saved(output)
    elif not all(each.within for each in certificate.limits if each.limit in asked):
        note(
            "That is of the model as it is. With -o NEW, its decisions are set to keep the limits."
        )
    return int(not all(verdicts))
