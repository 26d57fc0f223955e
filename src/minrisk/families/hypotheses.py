"""A choice among a few fully stated distributions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy

from minrisk.distributions import Categorical, Distribution, mix
from minrisk.distributions.base import log, shares
from minrisk.errors import InputError, listing
from minrisk.families.base import FromLabels
from minrisk.families.belief import Conjugate, Mode
from minrisk.labels import label_array


@dataclass(frozen=True, eq=False)
class Hypotheses(FromLabels[Any], Conjugate):
    """All rows come from one of `sources`. `prior` gives each name's chance; by default, even."""

    sources: Mapping[str, Distribution]
    prior: Mapping[str, float] | Categorical | None = None
    name = "hypotheses"

    def __post_init__(self) -> None:
        if len({each.discrete for each in self.sources.values()}) != 1:
            raise InputError("hypotheses must be all densities or all masses, and at least one")
        if isinstance(self.prior, Mapping) and set(self.prior) != set(self.sources):
            raise InputError(f"the prior must name exactly {listing(self.sources)}")

    @property
    def _belief(self) -> Categorical:
        """A posterior is kept as logs, so that a source far behind can still come back."""
        if isinstance(self.prior, Categorical):
            return self.prior
        odds = [1 if self.prior is None else self.prior[name] for name in self.sources]
        return Categorical.from_logits(log(shares(odds, "the prior")), self.sources)

    @property
    def probabilities(self) -> dict[str, float]:
        return dict(zip(self.sources, self._belief.probabilities.tolist(), strict=True))

    def fit_statistic(self, statistic: Any) -> Self:
        seen = label_array(statistic.labels)
        fits = [statistic.counts @ source.logpdf(seen) for source in self.sources.values()]
        joint = self._belief.log_probabilities + fits
        if not np.isfinite(joint.max()):
            raise InputError("no hypothesis allows these rows")
        posterior = Categorical.from_logits(joint, self.sources)
        return replace(self, prior=posterior, log_evidence=float(scipy.special.logsumexp(joint)))

    @property
    def predictive(self) -> Distribution:
        return mix(list(self.sources.values()), self._belief.probabilities)

    @property
    def marginals(self) -> dict[str, Distribution]:
        return {"source": self._belief}

    def map(self) -> Mode:
        most = max(self.probabilities.values())
        best = [name for name, p in self.probabilities.items() if p >= most * (1 - 1e-12)]
        if len(best) > 1:
            return Mode(None, f"no single mode: {listing(best)} tie")
        return Mode({"source": best[0]})
