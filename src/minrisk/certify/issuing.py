"""From decisions on rows that the model never saw, to a certificate, in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from minrisk.arrays import Array, Floats, Mask
from minrisk.bounds.checks import risk
from minrisk.certify.bound import Bound
from minrisk.certify.case import Case, ErrorShares, class_means, class_sums
from minrisk.certify.certificate import Certificate
from minrisk.certify.champion import Champion
from minrisk.certify.claims import claims
from minrisk.certify.influence import Influence
from minrisk.certify.segment_bounds import absent_segments
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, positions
from minrisk.losses import Loss
from minrisk.rules.deciding import Decider
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import Limits
from minrisk.splits.design import RowFacts
from minrisk.tables import Table
from minrisk.tables.sampling import uniform
from minrisk.tables.streaming import RowArrays
from minrisk.training.base_rate import BaseRate
from minrisk.training.data import LabelledData, read_actions
from minrisk.training.logging_policy import LoggingPolicy
from minrisk.training.loss_range import CountedRange, LossRange, Rival
from minrisk.training.model import Model
from minrisk.training.scopes import scopes_of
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
    base_rate: BaseRate | None = None
    limits: tuple[Limit, ...] = ()
    by: str | None = None
    logging: LoggingPolicy | None = None
    champion: Champion | None = None

    def __post_init__(self) -> None:
        risk(self.confidence)

    @property
    def actions_taken(self) -> str | None:
        """The column of actions that may have decided which rows have an outcome."""
        return self.logging.log.action if self.logging else self.baseline

    def seen(self, model: Model) -> LossRange:
        return model.loss_range if self.fitted_loss else model.range_of(self.loss)

    def range(self, model: Model, rows: int) -> CountedRange:
        return CountedRange.of(self.loss, self.seen(model), self.cap, rows)

    def rivals(self, model: Model) -> list[list[Rival]]:
        """Any old policy and baseline, the constant actions, and any rule on one column."""
        classes, rule = self.target.classes, model.rule
        if classes or self.loss.is_table:
            actions, rule = self.loss.actions(classes).tolist(), None
        else:
            actions = [self.seen(model).constant]
        if model.residuals and actions == [None]:
            actions, rule = model.residuals.constants, None  # the best depend on unseen costs
        rivals = [[Rival("constant", action) for action in actions]]
        if rule is not None:
            rivals.append([Rival("rule", rule if self.fitted_loss else rule.under(self.loss))])
        rivals = rivals if self.baseline is None else [[Rival("baseline")], *rivals]
        return rivals if self.champion is None else [[Rival("policy", self.champion)], *rivals]

    def case(self, among: str, rows: Mask, facts: RowFacts, decider: Decider) -> Case:
        """The case of these rows. Its range and its rivals come from the fitting rows alone."""
        amounts = decider.main.amounts  # the same scopes in every case
        decider = decider.of_new_units if among == "new" else decider
        model = decider.main
        return Case(
            among,
            rows,
            facts.within_groups if among == "known" else facts,
            decider,
            self.loss,
            self.seen(model),
            self.range(model, int(np.count_nonzero(rows & facts.labelled))),
            self.rivals(model),
            () if self.logging else scopes_of(self.loss, amounts),
            self.base_rate,
            model.heaviest_within if among == "known" else model.heaviest,
            Limits(self.limits, decider.space(self.loss)) if self.limits else None,
            self.by,
            ErrorShares(0.5, 0.5) if self.limits else ErrorShares(),
            self.logging,
        )


@dataclass(frozen=True, eq=False)
class Certifier:
    """Summarises each part of a table for the cases' claims, and concludes from the merger.

    `whole` says that the table is the fit's own. All of its rows then show the mix of classes, and
    the fitting rows the scopes' shares. Otherwise the cases' rows show both.
    """

    spec: CertificateSpec
    facts: RowFacts
    cases: list[Case]
    whole: bool

    def __call__(self, table: Table) -> tuple[list[Any], dict[str, RowArrays], Any]:
        spec, summaries = self.spec, []
        for case in self.cases:
            own = table.take(case.counted[table.places])
            rows = case.decisions(LabelledData.read(own, spec.target, spec.loss, spec.baseline))
            summaries += [claim.summarise(rows) if len(own) else None for claim in claims(case)]
        mixed = spec.target.has_classes and spec.logging is None
        return summaries, self._glances(table), self._shares(table) if mixed else None

    def _glances(self, table: Table) -> dict[str, RowArrays]:
        """Some rows' actions that may have decided which have an outcome, by a name for them."""
        spec, done, found = self.spec, self.spec.actions_taken, {}
        champion = spec.champion if self.facts.unlabelled and spec.logging is None else None
        if done is None and champion is None:
            return {}
        drawn = uniform(table.places, 0, 4) < _GLANCE / len(self.facts)
        some = table.take(drawn & self.facts.present[table.places])
        labelled = self.facts.labelled[some.places]
        if done is not None:
            actions, given = read_actions(some, done, spec.target, spec.loss)
            found[f"its {listing([done])}"] = actions[given], labelled[given]
        if champion is not None and len(some):
            found["the old policy's decision"] = champion.act(some), labelled
        return {name: RowArrays.of({"actions": a, "labelled": b}) for name, (a, b) in found.items()}

    def _shares(self, table: Table) -> tuple[dict[Any, float], Floats] | None:
        """The weight of each class, and the sums that give each scope's share."""
        spec, facts, places = self.spec, self.facts, table.places
        counted = np.logical_or.reduce([case.rows[places] for case in self.cases])
        rows = (counted | self.whole) & facts.labelled[places] & ~facts.marked[places]
        if not len(table := table.take(rows)):
            return None
        data = LabelledData.read(table, spec.target, spec.loss, None)
        weights, codes = (
            facts.units(table.places).weights,
            table.labels(table.find(spec.target.name)).codes,
        )
        totals, firsts = np.bincount(codes, weights), np.unique(codes, return_index=True)[1]
        mix = dict(zip(data.outcomes[firsts].tolist(), totals[codes[firsts]], strict=True))
        inside = [scope.holds(data.cost_columns) for scope in self.cases[0].scopes]
        return mix, class_sums(
            spec.base_rate, data, weights * (counted[rows] != self.whole), *inside
        )

    def certificate(
        self, found: tuple[list[Any], dict[str, RowArrays], Any], sample: Table
    ) -> Certificate:
        """From the merged summaries. `sample` is the table, or a uniform sample of it."""
        (summaries, glances, shares), spec, design = found, self.spec, self.facts.design
        each = [claim for case in self.cases for claim in claims(case)]
        # The cases share the chance of a miss, so that their bounds hold together.
        bounds: list[Bound] = []
        for claim, own in zip(each, summaries, strict=True):
            share = claim.error_share / len(self.cases)
            level = spec.confidence if share == 1 else 1 - (1 - spec.confidence) * share
            bounds += () if own is None else claim.conclude(own, level)
        bounds += [] if spec.by is None else list(absent_segments(bounds, sample, spec.by))
        if scopes := self.cases[0].scopes:
            covered = class_means(spec.base_rate, shares[1])
            bounds = [
                _with_share(b, covered[scopes.index(b.scope)]) if b.scope else b for b in bounds
            ]
        selective = [
            name
            for name, glance in glances.items()
            if labels_follow_actions(spec.actions_taken, **glance.joined())
        ]
        withheld = None
        if selective or not any(bound.quantity == "saving" for bound in bounds):
            bounds = [bound for bound in bounds if not bound.is_saving]
            cause = selective[0] if selective else f"its {listing([spec.actions_taken])}"
            withheld = (
                f"whether a row has an outcome depends on {cause}, "
                "so the labelled rows can't show what other actions would have cost"
            )
        log, doubt = (spec.logging.log, withheld) if spec.logging else (None, None)
        if log and log.observational and not doubt:
            doubt = "the actions' chances are estimated, and a hidden cause could bias the figures"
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
            class_shares=self._class_shares(shares[0]) if shares else (),
            base_rate=bool(spec.base_rate),
            log=log,
            doubt=doubt,
            by=spec.by,
            influence=Influence.of(self.cases[0], spec.target, sample),
        )

    def _class_shares(self, weights: dict[Any, float]) -> tuple[tuple[Any, float], ...]:
        """The mix of classes that the bounds are for, the commonest first."""
        base_rate, shares = self.spec.base_rate, np.array(list(weights.values()))
        if base_rate:
            stratum = base_rate.stratum(label_array(weights))
            shares *= base_rate.strata[stratum] / np.bincount(stratum, shares)[stratum]
        else:
            shares /= shares.sum()
        pairs = zip(weights, shares.round(12).tolist(), strict=True)
        return tuple(sorted(pairs, key=lambda pair: (-pair[1], str(pair[0]))))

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
        if self.cases[0].errors.tested:
            allowed = ", and the bounds allow for that" * (not design.time)
            yield f"The decisions were chosen on these rows to keep the limits{allowed}."
        if self.spec.by is not None and facts.unlabelled:
            yield "The segments' figures are of the rows that have a target."
        if design.weight:
            yield f"Means are weighted by {listing([design.weight])}."
        if picked := int(np.sum(facts.marked & facts.labelled)):
            yield (
                f"It leaves out {counted(picked, 'row')} picked by `suggest`, and holds if the "
                "other labelled rows are a random sample, not what was left after the picking."
            )


def _with_share(bound: Bound, share: float) -> Bound:
    return replace(bound, details=bound.details | {"share": round(share, 12)})


def with_remark(certificate: Certificate, remark: str) -> Certificate:
    return replace(certificate, assumptions=(remark, *certificate.assumptions))


def labels_follow_actions(baseline: str | None, actions: Array, labelled: Mask) -> bool:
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
