"""The Student t family."""

from dataclasses import dataclass

import numpy as np
import scipy

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.distributions.stirling import digamma_less_log
from minrisk.families.base import Parameters, Smooth
from minrisk.statistics import Tally

_MOST_DF = 1e6  # as good as a Gaussian


@dataclass(frozen=True, eq=False)
class StudentT(Smooth):
    """Location, scale and degrees of freedom, by a search from a heavy and from a light tail.

    If a share s of the rows have one value, the likelihood is infinite at df < s / (1 - s), on a
    spike at that value. So df is kept above twice that, and above `least_df`.
    """

    least_df: float = 0.1
    name = "student t"
    _positive = ("least_df",)

    def estimate(self, statistic: Tally) -> Parameters:
        y, w = statistic.values, statistic.counts / statistic.counts.sum()
        self.require_spread(len(y) > 1)
        centre = float(distributions.Empirical(y, w).ppf(0.5))
        off = y != centre
        unit = float(distributions.Empirical(np.abs(y - centre)[off], w[off]).ppf(0.5))
        z = (y - centre) / unit

        def cost(x: Floats) -> tuple[float, Floats]:
            df, scale = np.exp(x[0]), np.exp(x[2])
            r = (z - x[1]) / scale
            logs, pull = w @ np.log1p(r**2 / df), w * (df + 1) / (df + r**2)
            value = (df + 1) / 2 * logs + scipy.special.betaln(df / 2, 0.5) + x[0] / 2 + x[2]
            rise = digamma_less_log((df + 1) / 2) - digamma_less_log(df / 2) + np.log1p(1 / df)
            spread = 1 - pull @ r**2
            return value, np.array([(df * (logs - rise) + spread) / 2, -pull @ r / scale, spread])

        least = min(
            max(self.least_df, 2 * w.max() / w[np.arange(len(w)) != w.argmax()].sum()), _MOST_DF
        )
        bounds = [np.log([least, _MOST_DF]), (z[0], z[-1]), (-40, np.log(np.ptp(z)) + 1)]
        mean = w @ z
        starts = (
            [np.log(max(3, least)), 0, 0],
            [np.log(_MOST_DF), mean, np.log(w @ (z - mean) ** 2) / 2],
        )
        options = {"ftol": 1e-14, "gtol": 1e-9}
        found = [
            scipy.optimize.minimize(cost, x, jac=True, bounds=bounds, options=options)
            for x in starts
        ]
        x = min(found, key=lambda each: each.fun).x
        return {"df": np.exp(x[0]), "loc": centre + unit * x[1], "scale": unit * np.exp(x[2])}

    def distribution(self, p: Parameters) -> distributions.StudentT:
        return distributions.StudentT(p["df"], p["loc"], p["scale"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        least = min(np.ceil(p["df"]) - 1, 2)  # a fit with a mean or a variance keeps it
        return {
            "df": least + (p["df"] - least) * np.exp(steps[2] / 2),
            "loc": p["loc"] + p["scale"] * steps[0],
            "scale": p["scale"] * np.exp(steps[1]),
        }
