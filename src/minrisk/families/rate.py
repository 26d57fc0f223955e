"""The gamma prior on a rate, which the Poisson and the exponential share."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy

from minrisk.distributions import Distribution, Gamma
from minrisk.families.base import Parameters
from minrisk.families.belief import Conjugate, Mode, Size, draws_shape, plain


@dataclass(frozen=True, eq=False)
class GammaPrior(Conjugate):
    alpha: float = 1.0
    rate: float | None = None
    _positive = ("alpha", "rate")

    def after(self, before: Any, events: Any, exposure: Any, log_base: float = 0.0) -> Self:
        """Gamma(alpha, before) times a likelihood of base λ^events exp(-λ exposure).

        Arrays give each of several rates its own posterior.
        """
        alpha, rate = plain(self.alpha + events), plain(before + exposure)
        ratio = scipy.special.gammaln(alpha) - scipy.special.gammaln(self.alpha)
        ratio += self.alpha * np.log(before) - alpha * np.log(rate)
        return replace(self, alpha=alpha, rate=rate, log_evidence=float(ratio.sum() + log_base))

    @property
    def marginals(self) -> dict[str, Distribution]:
        return {"rate": Gamma(self.alpha, self._set("rate"))}

    def map(self) -> Mode:
        note = "" if self.alpha > 1 else "the mode is at the edge, where the rate is 0"
        return Mode({"rate": float(self.marginals["rate"].mode())}, note)

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        shape = draws_shape(size, self.alpha)
        return {"rate": generator.gamma(self.alpha, 1 / self._set("rate"), shape)}
