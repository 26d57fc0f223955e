"""From decisions on rows that the model never saw, to a certificate, in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from minrisk.arrays import Array, Mask
from minrisk.bounds.checks import risk
from minrisk.certify.certificate import Certificate
from minrisk.certify.claims import Case, Decisions, claims
from minrisk.errors import InputError, listing
from minrisk.labels import positions
from minrisk.losses import Loss
from minrisk.rules.deciding import Decider
from minrisk.splits.design import RowFacts
from minrisk.tables import Table
from minrisk.tables.sampling import uniform
from minrisk.tables.streaming import RowArrays
from minrisk.training.data import LabelledData
from minrisk.training.loss_range import CountedRange, LossRange
from minrisk.training.model import Model
from minrisk.training.target import Target
from minrisk.words import counted

_GLANCE = 50_000  # rows, to see whether labels follow a baseline's actions


@dataclass(frozen=True, eq=False)
class CertificateSpec:
    """What a certificate is to be about. `fitted_loss` says that `loss` is the fit's own."""

    target: Target
    loss: Loss
    fitted_loss: bool
    baseline: str | None
    cap: float | None
    confidence: float
    caveats: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        risk(self.confidence)

    def seen(self, model: Model) -> LossRange:
        return model.loss_range if self.fitted_loss else model.range_of(self.loss)

    def range(self, model: Model) -> CountedRange:
        return CountedRange.of(self.loss, self.seen(model), self.cap)

    def case(self, among: str, rows: Mask, facts: RowFacts, decider: Decider) -> Case:
        """The case of these rows. Its range and its rivals come from the fitting rows alone."""
        if among == "new" and decider.pooled is not None:
            decider = Decider(decider.pooled)
        model, classes = decider.main, self.target.classes
        rivals = self.loss.actions(classes).tolist() if classes else [self.seen(model).constant]
        return Case(
            among,
            rows,
            facts.within_groups if among == "known" else facts,
            decider,
            self.loss,
            self.range(model),
            rivals if self.baseline is None else [None],
            model.heaviest_within if among == "known" else model.heaviest,
        )


@dataclass(frozen=True, eq=False)
class Certifier:
    """Summarises each part of a table for the cases' claims, and concludes from the merger."""

    spec: CertificateSpec
    facts: RowFacts
    cases: list[Case]

    def __call__(self, table: Table) -> tuple[list[Any], RowArrays | None]:
        spec, summaries, glance = self.spec, [], None
        for case in self.cases:
            own = table.take(case.rows[table.places])
            data = LabelledData.read(own, spec.target, spec.loss, spec.baseline)
            actions = case.decider.act(data, spec.loss)
            rows = Decisions(spec.loss, data, actions, case.facts.units(own.places))
            summaries += [claim.summarise(rows) if len(own) else None for claim in claims(case)]
        if spec.baseline is not None:
            drawn = uniform(table.places, 0, 4) < _GLANCE / len(self.facts)
            some = table.take(drawn & self.facts.present[table.places])
            actions, given = spec.target.outcomes(some, spec.baseline)
            labelled = self.facts.labelled[some.places]
            glance = RowArrays.of({"actions": actions[given], "labelled": labelled[given]})
        return summaries, glance

    def certificate(self, found: tuple[list[Any], RowArrays | None]) -> Certificate:
        (summaries, glance), spec, design = found, self.spec, self.facts.design
        each = [claim for case in self.cases for claim in claims(case)]
        # The cases share the chance of a miss, so that their bounds hold together.
        level = 1 - (1 - spec.confidence) / len(self.cases) if self.cases[1:] else spec.confidence
        pairs = zip(each, summaries, strict=True)
        bounds = [claim.conclude(own, level) for claim, own in pairs if own is not None]
        selective = glance is not None and _labels_follow_actions(spec.baseline, **glance.joined())
        withheld = None
        if selective or not any(bound.quantity == "saving" for bound in bounds):
            bounds = [bound for bound in bounds if bound.quantity != "saving"]
            withheld = (
                f"whether a row has an outcome depends on its {listing([spec.baseline])}, "
                "so the labelled rows can't show what other actions would have cost"
            )
        return Certificate(
            bounds=tuple(bounds),
            confidence=float(spec.confidence),
            loss=str(spec.loss),
            unit=None if self.cases[0].among == "all" else design.unit,
            time=None if design.time is None else design.time.name,
            baseline=spec.baseline,
            unlabelled_rows=self.facts.unlabelled,
            saving_withheld=withheld,
            all_new=False,
            assumptions=(*self._assumptions(), *spec.caveats),
        )

    def _assumptions(self) -> Iterator[str]:
        facts, design = self.facts, self.facts.design
        if design.time:
            yield (
                f"The rows are ordered by {listing([design.time.name])}, and the future can differ "
                "from this period by more than any bound allows for."
            )
        for case in () if design.time else self.cases:
            noun = "group" if case.facts.design.grouped else "row"
            if case.among == "known":
                yield (
                    f"For a known {design.group_names}, this assumes that further rows come from "
                    f"the same ones in the same mix, and that such {noun}s are independent."
                )
            else:
                yield (
                    f"This assumes that new {noun}s resemble these, and that {noun}s are "
                    "independent of one another."
                )
        if design.weight:
            yield f"Means are weighted by {listing([design.weight])}."
        if picked := int(np.sum(facts.marked & facts.labelled)):
            yield (
                f"It leaves out {counted(picked, 'row')} picked by `suggest`, and holds if the "
                "other labelled rows are a random sample, not what was left after the picking."
            )


def with_remark(certificate: Certificate, remark: str) -> Certificate:
    return replace(certificate, assumptions=(remark, *certificate.assumptions))


def _labels_follow_actions(baseline: str | None, actions: Array, labelled: Mask) -> bool:
    """Whether having an outcome depends on the baseline's action, as a declined loan has none."""
    if not len(actions):
        raise InputError(f"the baseline {listing([baseline])} is empty")
    if labelled.all():
        return False
    if actions.dtype.kind == "f" and len(np.unique(actions)) > 10:
        return bool(stats.ks_2samp(actions[labelled], actions[~labelled]).pvalue < 0.01)
    codes = positions(actions, set(actions.tolist()))
    counts = np.array(
        [np.bincount(codes[rows], minlength=codes.max() + 1) for rows in (labelled, ~labelled)]
    )
    if not counts[0].all():
        return True
    rest = counts.sum(axis=1)
    chances = [stats.fisher_exact([own, rest - own]).pvalue for own in counts.T]
    return bool(min(chances) * max(len(chances) - 1, 1) < 0.01)
