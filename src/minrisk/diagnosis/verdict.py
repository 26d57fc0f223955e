"""A table's diagnosis, and what it means in words."""

from dataclasses import dataclass

from minrisk.diagnosis.curves import Point
from minrisk.diagnosis.gain import LITTLE, Gain
from minrisk.diagnosis.noise import Noise
from minrisk.diagnosis.variance import Resampling
from minrisk.words import figure

_MOSTLY, _PARTLY = 0.5, 0.15


@dataclass(frozen=True)
class Diagnosis:
    """Costs are per row, under `loss`.

    `floor` is the cost of deciding with the outcome known, and shares are of the cost above it.
    `learns` says whether the model clearly beats the best constant decision, and `better` is the
    best point of `by_complexity` that clearly beats the model, if any does.

    `by_size` has the costs in and out of sample as the rows are halved, and `by_complexity` for a
    ladder of models. `resampling` measures variance on fits to separate halves, which overstates
    it; under any loss it is twice what averaging the two fits saves. `noise` is given only where
    enough inputs repeat. `cause` is "variance" from half of the avoidable cost, and "both" from
    15%; or else "bias or noise", "unclear", "no pattern" or "no loss".

    `gain` extends the curve as a + b n^-p to twice the rows: from p = 2 less two standard errors,
    to p = 0.2 plus two. It is no guarantee, and is not given with under 40 rows or groups, for a
    model that beats no constant, or where the curve's fall is within its error.
    """

    target: str
    task: str
    loss: str
    model: str
    rows: int
    forward: bool
    floor: float
    learns: bool
    better: Point | None
    by_size: tuple[Point, ...]
    by_complexity: tuple[Point, ...]
    resampling: Resampling
    noise: Noise | None
    gain: Gain
    notes: tuple[str, ...]

    @property
    def cost(self) -> float:
        return self.by_size[-1].e_out.mean

    @property
    def variance_share(self) -> float:
        return self._share(self.resampling.variance.mean, self.resampling.cost.mean)

    @property
    def cause(self) -> str:
        """One of: no pattern, no loss, unclear, variance, both, bias or noise."""
        if not self.learns and (self.better is None or self.better.model == "constant"):
            return "no pattern"
        if self.cost - self.floor <= 1e-9 * (self.by_complexity[0].e_out.mean - self.floor):
            return "no loss"
        variance, cost = self.resampling.variance, self.resampling.cost.mean
        low, high = (self._share(variance.mean + z * variance.se, cost) for z in (-2, 2))
        if low < _PARTLY and high > _MOSTLY:
            return "unclear"
        if self.variance_share >= _MOSTLY:
            return "variance"
        return "both" if self.variance_share >= _PARTLY else "bias or noise"

    @property
    def verdict(self) -> tuple[str, ...]:
        """The findings, a short paragraph each."""
        if self.cause == "no loss":
            return (self._cause(),)
        return self._cause(), self._more_rows(), *self._other_model(), self._noise()

    @property
    def plain_verdict(self) -> tuple[str, ...]:
        """What to do about it, with none of the theory's terms."""
        if self.cause in ("no loss", "no pattern"):
            return (self._cause(),)
        why = {
            "variance": "Most of that comes from having few rows to learn from.",
            "both": "Part of that comes from having few rows, and more from the model or columns.",
            "bias or noise": "Most of that is what this model and these columns can't predict.",
            "unclear": "These rows can't tell how much of that comes from having few of them.",
        }[self.cause]
        costs = f"The {self.model} model costs {figure(self.cost)} a row on new rows. {why}"
        return self._more_rows(), costs, *self._other_model()

    def __str__(self) -> str:
        return "\n".join(self.verdict)

    def _share(self, part: float, cost: float) -> float:
        return min(max(part / (cost - self.floor), 0.0), 1.0) if cost > self.floor else 0.0

    def _cause(self) -> str:
        costs = f"The {self.model} model costs {figure(self.cost)} a row on new rows"
        if self.cause == "no pattern":
            if self.model == "constant":
                return f"No pattern was found: no model clearly beats a constant. {costs}."
            always = figure(self.by_complexity[0].e_out.mean)
            return (
                f"No pattern was found that clearly lowers the cost. {costs}, and the best "
                f"constant decision {always}."
            )
        if self.cause == "no loss":
            return f"There is no loss to explain. {costs}, as little as can be."
        if self.cause == "unclear":
            return f"These rows can't tell whether the loss is variance or not. {costs}."
        opening = {
            "variance": "The loss is mostly variance: the fit depends on which rows it sees.",
            "both": "The loss is partly variance, but more of it is bias or noise.",
            "bias or noise": "The loss is mostly bias or noise, not variance.",
        }[self.cause]
        what = "its cost" if self.floor == 0 else "its avoidable cost"
        return (
            f"{opening} {costs}. Fitted to {self.resampling.rows:,} rows, about "
            f"{self.variance_share:.0%} of {what} is variance."
        )

    def _more_rows(self) -> str:
        low, high = self.gain.low, self.gain.high
        if low is None or high is None:
            return f"Would more rows help? Can't tell: {self.gain.why_not}."
        if high == 0:
            return "More rows are unlikely to help this model: its curve is flat."
        twice = "a history twice as long" if self.forward else f"twice the rows ({2 * self.rows:,})"
        if high <= LITTLE * (self.cost - self.floor):
            opening = "More rows would help this model little"
        else:
            opening = "More rows would help" if low else "More rows may help"
        shares = ""
        if self.floor == 0:
            least, most = (figure(100 * self._share(x, self.cost), 2) for x in (low, high))
            shares = f" ({least}% to {most}%)"
        return (
            f"{opening}: {twice} would likely save {figure(low, 2)} to {figure(high, 2)} a "
            f"row{shares}. That is an extrapolation, not a guarantee."
        )

    def _other_model(self) -> list[str]:
        if self.better is None:
            return []
        cost = figure(self.better.e_out.mean)
        return [f"Another model does clearly better on these rows: {self.better.model}, at {cost}."]

    def _noise(self) -> str:
        if (noise := self.noise) is None:
            return (
                "Bias and noise can't be told apart without repeated inputs, and too few repeat "
                "here. A better model lowers bias; only new columns lower noise."
            )
        ends = dict.fromkeys(figure(end.mean, 3) for end in (noise.low, noise.high))
        return (
            f"Repeated inputs tell noise from bias. On the {noise.rows:,} rows whose inputs "
            f"repeat, the model costs {figure(noise.cost.mean, 3)}, and noise, which only new "
            f"columns can lower, is about {' to '.join(ends)} (s.e. {figure(noise.high.se, 2)})."
            + " Other rows may differ."
            * (noise.rows < self.rows / 2)
        )
