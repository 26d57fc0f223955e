"""The result of comparing candidates."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, mix
from minrisk.errors import InputError, listing
from minrisk.selection.candidates import Adapter
from minrisk.selection.sample import Sample
from minrisk.selection.stacking import stacking_weights
from minrisk.words import figure


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each dict goes from a candidate's name to a number, best first.

    A score is a mean loss, an AIC or a BIC, where lower is better, or a log evidence. Validation
    also gives `standard_errors`, and `gap_errors` for each row-by-row difference from the best.
    """

    by: str
    scores: dict[Any, float]
    standard_errors: dict[Any, float]
    gap_errors: dict[Any, float]
    _candidates: dict[Any, Adapter] = field(repr=False)
    _sample: Sample = field(repr=False)
    _fits: dict[Any, Any] = field(repr=False)
    _weights: Floats | None = field(repr=False)  # None where they come from stacking
    _log_scores: tuple[Floats, Floats] | None = field(repr=False)  # and the rows' weights

    @cached_property
    def weights(self) -> dict[Any, float]:
        """Each model's probability. After validation, the stacking weights of the log scores."""
        found = self._weights if self._log_scores is None else stacking_weights(*self._log_scores)
        return dict(zip(self.scores, np.asarray(found).tolist(), strict=True))

    @property
    def best_name(self) -> Any:
        name, score = next(iter(self.scores.items()))
        if score == (-np.inf if self.by == "evidence" else np.inf):
            raise InputError("no candidate is best: each one rules out some row")
        return name

    @property
    def best(self) -> Any:
        """The best candidate, fitted to all the rows."""
        return self.fitted(self.best_name)

    def fitted(self, name: Any) -> Any:
        """Any candidate, fitted to all the rows."""
        if name not in self._fits:
            self._fits[name] = self._candidates[name].fit(self._sample)
        return self._fits[name]

    def predict_dist(self, X: Any = None) -> Distribution:
        """The candidates' predictives, averaged by weight. Estimators need inputs."""
        used = {name: w for name, w in self.weights.items() if w > 0} or {self.best_name: 1.0}
        dists = []
        for name in used:
            said = self._candidates[name].predict(self.fitted(name), X)
            if not isinstance(said, Distribution):
                raise InputError(f"{listing([name])} predicts no distribution; use .best")
            dists.append(said)
        weights = np.array(list(used.values()))
        return mix(dists, weights if X is None else np.tile(weights, (np.shape(X)[0], 1)))

    def __str__(self) -> str:
        columns = {self.by: self.scores, "std error": self.standard_errors, "weight": self.weights}
        columns = {title: values for title, values in columns.items() if values}
        width = max(len(str(name)) for name in self.scores)
        lines = [["", *columns]]
        lines += [[str(n), *(figure(c[n]) for c in columns.values())] for n in self.scores]
        return "\n".join(
            name.ljust(width) + "".join(cell.rjust(13) for cell in cells) for name, *cells in lines
        )
