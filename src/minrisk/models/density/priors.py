"""A prior written as text, such as `beta(2,8)`. It is parsed, and never evaluated."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from minrisk import families
from minrisk.errors import InputError, listing, no_such

FORMS = {
    "beta": "beta(a,b)",
    "dirichlet": "dirichlet(alpha)",
    "gamma": "gamma(shape,rate)",
    "normal": "normal(mean,variance,noise_variance)",
    "normal-inverse-gamma": "normal-inverse-gamma(mean,strength,alpha,scale)",
    "pareto": "pareto(alpha,scale)",
}


def parse_prior(text: str, classes: Sequence[Any] | None, whole: bool) -> families.Conjugate:
    """`classes` are the column's, if it has any; `whole` is whether it holds only counts."""
    match = re.fullmatch(r"([a-z-]+)\(([-+.,e0-9]+)\)", "".join(text.lower().split()))
    try:
        name, x = (match[1], [float(part) for part in match[2].split(",")]) if match else ("", [])
    except ValueError:
        name, x = "", []
    if not name or not np.isfinite(x).all():
        raise InputError(f"can't read the prior {listing([text])}; write it as beta(2,8) is")
    if name not in FORMS:
        raise no_such("prior", name, FORMS)
    if name != "dirichlet" and len(x) != FORMS[name].count(",") + 1:
        raise InputError(f"write this prior as {FORMS[name]}")
    match name:
        case "beta" | "dirichlet" if classes is None or (name == "beta" and len(classes) != 2):
            kind = "two values" if name == "beta" else "categories"
            raise InputError(f"a {name} prior is for a column of {kind}")
        case "beta":
            return families.BetaBernoulli(x[0], x[1], classes or ())
        case "dirichlet":
            return families.DirichletCategorical(x[0] if len(x) == 1 else np.array(x), classes)
        case "gamma":
            return (families.GammaPoisson if whole else families.GammaExponential)(*x)
        case "normal":
            return families.NormalNormal(x[2], x[0], x[1])
        case "pareto":
            return families.ParetoUniform(*x)
    return families.NormalInverseGamma(*x)
