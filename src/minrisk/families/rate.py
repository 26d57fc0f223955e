"""The gamma prior on a rate, which the Poisson and the exponential share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from minrisk.distributions import Distribution, Gamma
from minrisk.families.base import Parameters, require_positive
from minrisk.families.belief import Conjugate, Mode, Size


@dataclass(frozen=True, eq=False)
class GammaPrior(Conjugate):
    alpha: float = 1.0
    rate: float | None = None

    def __post_init__(self) -> None:
        require_positive(alpha=self.alpha, rate=self.rate)

    def _after(self, before: float, events: float, exposure: float, log_base: float = 0.0) -> Self:
        """Gamma(alpha, before) times a likelihood of base λ^events exp(-λ exposure)."""
        alpha, rate = float(self.alpha + events), float(before + exposure)
        ratio = special.gammaln(alpha) - special.gammaln(self.alpha)
        ratio += self.alpha * np.log(before) - alpha * np.log(rate)
        return replace(self, alpha=alpha, rate=rate, log_evidence=float(ratio + log_base))

    @property
    def marginals(self) -> dict[str, Distribution]:
        return {"rate": Gamma(self.alpha, self._set("rate"))}

    def map(self) -> Mode:
        note = "" if self.alpha > 1 else "the mode is at the edge, where the rate is 0"
        return Mode({"rate": float(self.marginals["rate"].mode())}, note)

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        return {"rate": generator.gamma(self.alpha, 1 / self._set("rate"), size)}
