import math
from typing import Annotated

from cyclopts import Parameter

from minrisk.cli.options import (
    AS_FOUND,
    Baseline,
    Cap,
    Costs,
    Data,
    Independent,
    Json,
    Model,
    Reading,
    Spec,
    chosen_loss,
)
from minrisk.cli.output import print_json, say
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
    at_most: Annotated[
        float | None,
        Parameter(help="Exit with status 1 unless this cost per row is certified.", metavar="COST"),
    ] = None,
    cap: Cap = None,
    confidence: Annotated[
        float | None, Parameter(help="The chance that the bound holds. By default, the fit's.")
    ] = None,
    baseline: Baseline = None,
    independent: Independent = False,
    json: Json = False,
    reading: Reading = AS_FOUND,
) -> int:
    """Certify a model on other labelled rows, or under other costs."""
    from minrisk.opening import load_fitted
    from minrisk.policy.policy import as_policy

    if at_most is not None and math.isnan(at_most):
        raise InputError("--at-most must be a number")
    policy, chosen = as_policy(load_fitted(model, "certify"), "certify"), chosen_loss(costs, loss)
    certificate = policy.certify(
        reading.table(data),
        chosen,
        confidence=confidence,
        cap=cap,
        baseline=baseline,
        independent=independent,
    )
    met = None if at_most is None else certificate.proves(at_most)
    if json:
        print_json(certificate_json(certificate) | {"at_most": at_most, "certified": met})
    else:
        print_certificate(certificate)
        if at_most is not None:
            verdict = "Certified" if met else "Not certified"
            capped = "" if certificate.cap is None else ", under the cap"
            some = ", on rows like the labelled ones" if certificate.unlabelled_rows else ""
            say(f"{verdict}: at most {figure(at_most, 12)} per row{capped}{some}.")
    return int(met is False)
