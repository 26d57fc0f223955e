"""A fitted policy: it decides, certifies, and saves itself."""

import logging
import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk import storage
from minrisk.arrays import Array
from minrisk.bounds.checks import risk
from minrisk.distributions import Categorical, Distribution
from minrisk.errors import InputError, listing
from minrisk.losses import Loss, LossLike, UnderOver, ZeroOne, as_loss
from minrisk.passes import Progress, one_thread
from minrisk.policy.cases import Cases, Inputs, cost_columns, uncosted, why_uncosted
from minrisk.policy.certificates.certificate import Certificate
from minrisk.policy.certificates.certifying import Terms
from minrisk.policy.certificates.recertifying import recertify, recertify_large
from minrisk.policy.certificates.unlike import unlike_fitted
from minrisk.policy.certificates.yardstick import Experience, Range, Yardstick, table_yardstick
from minrisk.policy.insights import Insights
from minrisk.policy.layout import Layout
from minrisk.policy.learning.borrowed import Borrowed
from minrisk.policy.learning.leaderboard import Leaderboard
from minrisk.policy.learning.predictor import Rule, Stack
from minrisk.policy.ledgers.record import Record
from minrisk.policy.stored import stored_types
from minrisk.policy.suggesting import suggest
from minrisk.policy.target import Target
from minrisk.policy.updating import update
from minrisk.structure.base import Structure
from minrisk.structure.stored import structure_types
from minrisk.tables import Encoder, Table, open_table, read_table, write_blocks
from minrisk.words import counted

log = logging.getLogger("minrisk")
_BLOCK = 20_000  # rows at a time, to bound the memory of one-hot columns and mixtures


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Made by `fit`, `adopt` or `load`."""

    target: Target
    loss: Loss | None  # None once a function has been left out of a model file
    columns: dict[str, str]  # how each column was read
    rows: int
    fitted_rows: int
    leaderboard: Leaderboard
    certificate: Certificate | None
    why_no_certificate: str | None
    notes: tuple[str, ...]
    holds_rows: bool

    encoder: Encoder
    predictor: Stack | Rule
    layout: Layout
    ledger: Record | None  # None once saved without fingerprints
    yardstick: Yardstick
    experience: Experience | None
    heaviest: float  # the greatest total weight of a fitted row or group
    mean_weight: float
    baseline: str | None
    cap: float | None
    confidence: float
    caveats: tuple[str, ...]
    insights: Insights | None = None  # for the report; None with too few rows
    updated: tuple[str, ...] = ()  # the members that the last update changed

    @property
    def task(self) -> str:
        return self.target.task

    @property
    def transfers(self) -> bool:
        return any(member.related for member in self.predictor.members.values())

    @property
    def unchanged(self) -> tuple[str, ...]:
        """The parts that the last update left as they were."""
        names = *self.predictor.members, *getattr(self.predictor, "blends", ())
        return tuple(name for name in names if name not in self.updated)

    def __repr__(self) -> str:
        verdict = self.certificate or f"No certificate: {self.why_no_certificate}."
        return (
            f"Policy for {listing([self.target.name])} ({self.task})\n{self.leaderboard}\n{verdict}"
        )

    def _repr_html_(self) -> str:
        from minrisk.report import framed_page

        return framed_page(self)

    def predict_dist(self, data: Any) -> Distribution:
        """The distribution of each row's outcome."""
        with one_thread():
            return self.predictor.predict(self._inputs(read_table(data)))

    def decide(self, data: Any, loss: LossLike | None = None) -> Any:
        """The table, with each row's `decision`, its `expected_loss` and the beliefs behind it."""
        return self.decided(read_table(data), loss).native()

    def decide_into(
        self,
        data: Any,
        output: str | os.PathLike[str],
        loss: LossLike | None = None,
        *,
        scheduler: Any = None,
        progress: Progress | None = None,
    ) -> None:
        """Write what `decide` gives to a file, a block at a time, whole or not at all."""
        with open_table(data).running(scheduler, progress) as parts:
            write_blocks(
                parts.map(partial(self.decided, loss=loss), "deciding"), output, parts.path
            )

    def decided(self, table: Table, loss: LossLike | None = None) -> Table:
        """`decide`, from and to minrisk's own kind of table."""
        chosen = self.settled(loss)
        inputs, columns = self._inputs(table), cost_columns(table, chosen)
        blank = uncosted(chosen, columns, len(table))
        if blank.all():
            raise InputError(f"{table.locate(0)}: {why_uncosted(chosen)}")
        if blank.any():
            first, rows = table.locate(int(blank.argmax())), counted(blank.sum(), "row")
            log.warning("no decision for %s (first on %s): %s", rows, first, why_uncosted(chosen))
            columns = {name: np.where(blank, v[~blank][0], v) for name, v in columns.items()}
        with one_thread():
            parts = [
                self._columns(inputs.take(rows), chosen, {k: v[rows] for k, v in columns.items()})
                for rows in _blocks(len(table))
            ]
        new = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if blank.any():
            new["decision"] = np.where(blank, np.array(None), new["decision"].astype(object))
            new["expected_loss"][blank] = np.nan
        return table.extended(new)

    def _columns(self, inputs: Inputs, loss: Loss, rows: dict[str, Array]) -> dict[str, Array]:
        if isinstance(self.predictor, Rule):
            action = self.predictor.act(inputs, loss, rows)
            new = {
                "decision": action,
                "expected_loss": np.full(len(inputs), self.predictor.usual_loss),
            }
        else:
            dist = self.predictor.predict(inputs)
            new = dict(zip(("decision", "expected_loss"), loss.decide(dist, rows), strict=True))
            if isinstance(dist, Categorical):
                names = (f"p_{label}" for label in self.target.classes)
                new |= zip(names, dist.probabilities.T, strict=True)
            else:
                quantiles = dist.quantiles([0.05, 0.5, 0.95])
                new["mean"] = dist.mean()
                new |= zip(("q05", "q50", "q95"), self._whole(quantiles), strict=True)
        if isinstance(loss, UnderOver | ZeroOne):
            new["decision"] = self._whole(new["decision"])
        return new

    def _whole(self, values: Array) -> Array:
        return np.minimum(values, 2.0**62).astype(np.int64) if self.task == "count" else values

    def certify(
        self,
        data: Any,
        loss: LossLike | None = None,
        *,
        confidence: float | None = None,
        cap: float | None = None,
        baseline: str | None = None,
        independent: bool = False,
        sample: int | None = None,
        scheduler: Any = None,
        progress: Progress | None = None,
    ) -> Certificate:
        """A new certificate, for other rows or other costs. Rows it learned from never count.

        The confidence, the baseline (if the table has it) and, for the same loss, the cap are
        those of the fit unless given.
        """
        layout = self.layout
        if independent:
            layout = Layout(weight=layout.weight, independent=True)

        def terms_for(table: Table, seen: Array | None) -> Terms:
            table.require_apart([*self.encoder.inputs, self.target.name])
            has_own = baseline is None and self.baseline and table.match(self.baseline)
            rival = self.baseline if has_own else baseline
            terms = self.terms(self.settled(loss, seen), confidence, cap, rival)
            if independent and (self.layout.grouped or self.layout.time):
                word = "The fit saw groups or time; on your word (--independent), these have none."
                terms = replace(terms, caveats=(*terms.caveats, word))
            return replace(terms, layout=layout)

        with open_table(data).running(scheduler, progress) as parts:
            if len(parts) > parts.sample_size(sample):
                return recertify_large(self, terms_for(parts.first, None), parts)
            table = layout.weighed(parts.whole())
        outcomes, labelled = self.target.outcomes(table)
        if not labelled.any():
            raise InputError(f"the target {listing([self.target.name])} is empty")
        terms = terms_for(table, outcomes[labelled])
        return recertify(self, terms, Cases.read(table, self.target, terms.loss, terms.baseline))

    def update(
        self,
        data: Any,
        *,
        sample: int | None = None,
        scheduler: Any = None,
        progress: Progress | None = None,
    ) -> "Policy":
        """A new policy, with no certificate, whose parts on statistics have these rows too."""
        with open_table(data).running(scheduler, progress) as parts, one_thread():
            return update(self, parts, sample)

    def suggest(
        self, pool: Any, rows: int = 20, loss: LossLike | None = None, *, seed: int = 0
    ) -> Any:
        """A varied batch of the rows most worth labelling, marked to stay out of certificates."""
        return self.suggested(read_table(pool), rows, loss, seed).native()

    def suggested(self, pool: Table, rows: int, loss: LossLike | None, seed: int) -> Table:
        """`suggest`, from and to minrisk's own kind of table."""
        return suggest(self, pool, rows, self.settled(loss), seed)

    def terms(
        self, loss: Loss, confidence: float | None, cap: float | None, baseline: str | None
    ) -> Terms:
        """What a certificate under this loss rests on, none of it from the certificate's rows."""
        if loss == self.loss:
            yardstick, cap = self.yardstick, self.cap if cap is None else cap
        elif self.experience is not None:
            yardstick = self.experience.yardstick(loss)
        else:
            yardstick = table_yardstick(loss, self.target.classes, self.encoder.ranges)
        confidence = self.confidence if confidence is None else confidence
        risk(confidence)
        return Terms(
            self.target,
            loss,
            Range.of(loss, yardstick, cap),
            yardstick.constant,
            baseline,
            self.layout,
            self.heaviest,
            confidence,
            self.caveats,
        )

    def act(self, cases: Cases, loss: Loss) -> Array:
        """Just the decisions."""
        inputs = Inputs.of(cases.table, self.encoder)
        with one_thread():
            parts = [
                self.predictor.act(inputs.take(rows), loss, cases.take(rows).cost_columns)
                for rows in _blocks(len(cases))
            ]
        return np.concatenate(parts) if parts else np.zeros(0)

    def _inputs(self, table: Table) -> Inputs:
        inputs = Inputs.of(table, self.encoder)
        for note in inputs.encoded.notes:
            log.info("%s", note)
        for note in unlike_fitted(inputs, self.encoder):
            log.warning("%s", note)
        return inputs

    def settled(self, loss: LossLike | None, seen: Array | None = None) -> Loss:
        if loss is None and self.loss is None:
            raise InputError(
                "this model's loss was a function, which a file can't hold; pass a loss"
            )
        chosen = self.target.settle(self.loss if loss is None else as_loss(loss), seen)
        if isinstance(self.predictor, Rule) and self.loss is not None and chosen != self.loss:
            raise InputError("a linear rule serves only the loss it was fitted to; fit it again")
        return chosen

    def save(self, path: str | os.PathLike[str], *, fingerprints: bool = True) -> None:
        """Write a model file of plain data, whole or not at all.

        Without the rows' `fingerprints` it keeps its certificate, and can issue no new one.
        """
        members = self.predictor.members
        if borrowed := [name for name, m in members.items() if isinstance(m.estimator, Borrowed)]:
            raise InputError(
                f"a model file is plain data, and can't store {listing(borrowed)}, your own; "
                "fit without it, or keep this policy with pickle or joblib"
            )
        saved = self if fingerprints else replace(self, ledger=None)
        if self.loss is not None and type(self.loss) not in stored_types().values():
            log.warning("a model file can't hold %s; pass loss= when you use the file", self.loss)
            saved = replace(saved, loss=None)
        if saved.ledger is not None and saved.ledger.legible:
            log.warning(
                "the file has fingerprints of the rows, for certify, and with so few possible rows "
                "they could be read back; to share it, save with --no-fingerprints (in Python, "
                "fingerprints=False)"
            )
        storage.save(path, saved, stored_types() | {"policy": Policy})


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file: a policy, a clustering or a reduction."""
    model = storage.load(path, stored_types() | structure_types() | {"policy": Policy})
    if not isinstance(model, Policy | Structure):
        raise InputError(f"{os.fspath(path)!r} holds no policy")
    return model


def as_policy(model: Policy | Structure, use: str) -> Policy:
    """Refuse clusters and coordinates for a `use` that needs outcomes and costs."""
    if isinstance(model, Structure):
        kind = type(model).__name__.lower()
        raise InputError(f"{use} needs a model from `fit`; a {kind} has no outcomes or costs")
    return model


def _blocks(rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK)]
