"""A fitted policy: it decides, certifies, and saves itself."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from minrisk.answers import Answer, Money
from minrisk.certify.certificate import Certificate
from minrisk.errors import InputError, listing
from minrisk.insights import Gains, Insights
from minrisk.losses import Loss, LossLike, as_loss
from minrisk.passes import Progress, one_thread
from minrisk.policy.answer import answer
from minrisk.policy.deciding import Deciding
from minrisk.rules.deciding import Decider
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import LimitsLike, parse_limits, quoted
from minrisk.splits.design import SamplingDesign
from minrisk.tables import Encoder, Table, open_table, read_table
from minrisk.tables.streaming import Stream, stream
from minrisk.training.base_rate import BaseRate, BaseRateLike
from minrisk.training.leaderboard import Leaderboard
from minrisk.training.predictor import Rule, Stack
from minrisk.training.target import Target
from minrisk.words import counted

if TYPE_CHECKING:
    from minrisk.certify.issuing import CertificateSpec
    from minrisk.certify.new_rows import NewRows
    from minrisk.certify.promising import Tradeoff
    from minrisk.policy.recertifying import CertifyOptions
    from minrisk.splits.fitted_rows import FittedRows


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Deciding):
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

    decider: Decider
    design: SamplingDesign
    baseline: str | None
    cap: float | None
    confidence: float
    caveats: tuple[str, ...]
    insights: Insights | None = None  # for the report; None with too few rows
    updated: tuple[str, ...] = ()  # the members that the last update changed
    private: "FittedRows | Callable[[], FittedRows | None] | None" = None  # or how to read them
    base_rate: BaseRate | None = None
    by: str | None = None
    tradeoffs: "tuple[Tradeoff, ...]" = ()  # for the report
    gains: Gains | None = None  # for the report of a log
    no_effect: bool = False
    source: str | None = None  # what the report calls its table
    money: Money = Money()  # noqa: RUF009

    @property
    def task(self) -> str:
        return self.target.task

    @property
    def encoder(self) -> Encoder:
        return self.decider.main.encoder

    @property
    def predictor(self) -> Stack | Rule:
        return self.decider.main.predictor

    @property
    def transfers(self) -> bool:
        return self.decider.main.transfers

    def refuse_log(self, use: str) -> None:
        if self.log is not None:
            raise InputError(f"{use} can't take a model of a log; use `certify`, or fit it again")

    @cached_property
    def seen(self) -> "FittedRows | None":
        """The rows that it learned from; None for a saved model with no private file."""
        return self.private() if callable(self.private) else self.private

    @property
    def unchanged(self) -> tuple[str, ...]:
        """The parts that the last update left as they were."""
        names = *self.predictor.members, *getattr(self.predictor, "blends", ())
        return tuple(name for name in names if name not in self.updated)

    @property
    def shows_gains(self) -> bool:
        """Whether its mean cost is below 0, and so is put into words as a gain."""
        return self.certificate.gains if self.certificate else self.leaderboard.shipped.cv_loss < 0

    def answer(self, unit: str | None = None, per: int | None = None) -> Answer:
        """What to do, what it costs and saves, and how sure: in a `unit`, for `per` rows.

        By default those are the fit's.
        """
        return answer(self, self.money.unless(unit, per))

    def __repr__(self) -> str:
        return f"Policy for {listing([self.target.name])} ({self.task})\n{self.answer()}"

    def _repr_html_(self) -> str:
        from minrisk.report import framed_page

        return framed_page(self)

    def certify(
        self,
        data: Any,
        loss: LossLike | None = None,
        *,
        confidence: float | None = None,
        cap: float | None = None,
        baseline: str | None = None,
        against: "Policy | str | os.PathLike[str] | None" = None,
        base_rate: BaseRateLike | None = None,
        limits: LimitsLike = (),
        by: str | None = None,
        action: str | None = None,
        propensity: str | None = None,
        randomised: bool = False,
        no_effect: bool = False,
        all_new: bool = False,
        id: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        independent: bool = False,
        sample: int | None = None,
        scheduler: Any = None,
        progress: Progress | None = None,
    ) -> Certificate:
        """A new certificate, for other rows or other costs. Rows it learned from never count.

        The confidence, the base rate, the baseline (if the table has it) and, for the same loss,
        your cap are those of the fit unless given. `all_new` is your word that it learned from none
        of these rows, for when it can't tell. `id`, `groups`, `time` and `independent` are as in
        `fit`. Another base rate changes the bounds, and not the decisions. So do `limits`, which
        are checked beside the policy's own; `with_limits` changes the decisions to keep them. A
        model of a log needs another log, described as the fit's was unless you say otherwise.

        `against` is an old policy, or its file. The certificate's `saving` is then over what that
        would decide, on the rows that neither learned from.
        """
        from minrisk.policy.recertifying import CertifyOptions, against_stored

        old = load(against) if isinstance(against, str | os.PathLike) else against
        old = None if old is None else as_policy(old, "--against")
        given = confidence, cap, baseline, base_rate, by, all_new, id, groups, time, independent
        options = CertifyOptions(
            *given, sample, scheduler, progress, action, propensity, randomised, no_effect, old
        )
        with self._opened(data, loss, (*self.promises, *parse_limits(limits)), options) as own:
            new, rows, spec = own
            found = new.certify(rows, spec, None if loss is None else as_loss(loss), self.rows)
        same = spec.fitted_loss and spec.cap == self.cap and spec.base_rate == self.base_rate
        return against_stored(found, self.certificate) if same else found

    def with_limits(
        self, data: Any, limits: LimitsLike = (), loss: LossLike | None = None, **options: Any
    ) -> "Policy":
        """A new policy with the same model, which these new rows certify to keep other `limits`.

        With none, it has the same ones, under any new `loss`. Other options are those of `certify`.
        """
        from minrisk.policy.recertifying import CertifyOptions, set_limits

        if options.get("against") is not None:
            raise InputError(
                "--against judges a model as it is, and -o (with_limits) makes another; save that "
                "first, and compare it on other rows"
            )
        if not (promises := parse_limits(limits) or self.promises):
            raise InputError("this model has no limits to set again; give some with --limit")
        plain = replace(
            self, decider=replace(self.decider, prices=None, pooled_prices=None), private=self.seen
        )
        with plain._opened(data, loss, promises, CertifyOptions(**options)) as (new, rows, spec):
            given = None if loss is None else as_loss(loss)
            made, certificate, seen = set_limits(new, rows, spec, given, self.rows)
        spec, kept = (
            made.certifier.spec,
            ("loss", "cap", "confidence", "baseline", "by", "base_rate"),
        )
        note = f"the limits {quoted(promises)} were set on {counted(certificate.rows, 'new row')}"
        return replace(
            self,
            **{name: getattr(spec, name) for name in kept},
            decider=made.decider,
            certificate=certificate,
            why_no_certificate=None,
            notes=(*self.notes, note),
            insights=None,
            gains=None,
            private=seen,
            tradeoffs=made.tradeoffs,
        )

    @contextmanager
    def _opened(
        self, data: Any, loss: LossLike | None, limits: tuple[Limit, ...], options: "CertifyOptions"
    ) -> "Iterator[tuple[NewRows, Stream, CertificateSpec]]":
        """A table to certify on, and what its certificate is to be about."""
        from minrisk.certify.new_rows import NewRows

        with open_table(data).running(options.scheduler, options.progress) as parts:
            rows = stream(parts, parts.sample_size(options.sample))
            seen = self.seen_or(options.all_new)
            spec = self.spec(loss, self.baseline, options.cap, options.confidence)
            spec = replace(spec, limits=parse_limits(limits), by=self.by)
            new = NewRows(self.decider, self.design, self.design.unit, seen, options.all_new)
            new = replace(new, log=self.log, no_effect=self.no_effect)
            new, spec = options.applied(rows.first, new, spec)
            yield new, rows, spec

    def update(
        self,
        data: Any,
        *,
        all_new: bool = False,
        sample: int | None = None,
        scheduler: Any = None,
        progress: Progress | None = None,
    ) -> "Policy":
        """A new policy, with no certificate, whose parts on statistics have these rows too.

        `all_new` is your word that it has learned from none of them, for when it can't tell.
        """
        from minrisk.policy.updating import learn_more

        self.refuse_log("update")
        with open_table(data).running(scheduler, progress) as parts, one_thread():
            table = stream(parts, parts.sample_size(sample))
            decider, seen, rows, changed = learn_more(
                self.decider, self.design, self.seen_or(all_new), self.base_rate, table, all_new
            )
        parts_changed = ", ".join(changed)
        note = f"an update added {counted(rows, 'row')} to {parts_changed}, after the leaderboard"
        return replace(
            self,
            decider=decider,
            rows=self.rows + rows,
            fitted_rows=self.fitted_rows + rows,
            certificate=None,
            why_no_certificate="the model has changed in an update; certify it on new rows",
            notes=(*self.notes, note),
            insights=None,
            tradeoffs=(),
            updated=changed,
            private=seen,
        )

    def suggest(
        self, pool: Any, rows: int = 20, loss: LossLike | None = None, *, seed: int = 0
    ) -> Any:
        """A varied batch of the rows most worth labelling, marked to stay out of certificates."""
        return self.suggested(read_table(pool), rows, loss, seed).native()

    def suggested(self, pool: Table, rows: int, loss: LossLike | None, seed: int) -> Table:
        """`suggest`, from and to minrisk's own kind of table."""
        from minrisk.rules.suggesting import suggest

        self.refuse_log("suggest")
        return suggest(self.decider, pool, rows, self.settled(loss), seed)

    def spec(
        self,
        loss: LossLike | None,
        baseline: str | None,
        cap: float | None,
        confidence: float | None,
    ) -> "CertificateSpec":
        """What a certificate is to be about, with the fit's choices for any that are not given."""
        from minrisk.certify.issuing import CertificateSpec

        own = (chosen := self.settled(loss)) == self.loss
        cap = self.cap if own and cap is None else cap
        confidence = self.confidence if confidence is None else confidence
        return CertificateSpec(
            self.target, chosen, own, baseline, cap, confidence, self.caveats, self.base_rate
        )

    def seen_or(self, all_new: bool) -> "FittedRows | None":
        """The rows that it learned from. Without them, only the user's word will do."""
        if self.seen is None and not all_new:
            raise InputError(
                "this model has no private file (MODEL.private) beside it, with the fingerprints "
                "that tell new rows from those that it learned from; put that file back, or pass "
                "--all-new (in Python, all_new=True) if it learned from none of these rows"
            )
        return self.seen

    def save(
        self, path: str | os.PathLike[str], *, fingerprints: bool = True, loss: bool = True
    ) -> None:
        """Write a model file of plain data, whole or not at all.

        The rows' `fingerprints`, which `certify` needs, go to a private file beside it. With
        `loss=False` the loss is left out, as one of your own class has to be.
        """
        from minrisk.files import save_policy

        save_policy(path, self if loss else replace(self, loss=None), fingerprints)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file: a policy, a clustering, a reduction, a bandit or a tabular policy."""
    from minrisk import files

    return files.load(path)


def as_policy(model: object, use: str) -> Policy:
    """Refuse any other kind of model for a `use` that needs outcomes and costs."""
    if not isinstance(model, Policy):
        kind = type(model).__name__.lower()
        raise InputError(f"{use} needs a model from `fit`; a {kind} has no outcomes or costs")
    return model
