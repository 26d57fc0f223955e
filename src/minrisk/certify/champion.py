"""The policy in use, as the rival that a new one has to beat."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from minrisk.answers import Money
from minrisk.arrays import Array, Mask
from minrisk.certify.answer import qualifications
from minrisk.certify.certificate import Certificate
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, matching_positions
from minrisk.losses import Loss
from minrisk.rules.deciding import Decider
from minrisk.rules.input_shift import shifted_columns
from minrisk.splits.design import SamplingDesign
from minrisk.splits.fitted_rows import FittedRows, Readings
from minrisk.splits.keys import id_hashes
from minrisk.splits.survey import Survey
from minrisk.tables import Table
from minrisk.training.data import LabelledData
from minrisk.training.target import Target
from minrisk.words import percent


@contextmanager
def of_the_old_policy() -> Iterator[None]:
    """Bad input within says which of the two policies it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"the old policy (--against): {error}") from error


@dataclass(frozen=True, eq=False)
class Champion:
    """It decides under its own `loss` and limits. With no `fitted` rows, it learned from none here.

    `actions` are those that the certificate's costs list, if they list any.
    """

    decider: Decider
    loss: Loss
    design: SamplingDesign
    fitted: FittedRows | None
    caveats: tuple[str, ...]
    actions: Array | None = None

    @property
    def target(self) -> Target:
        return self.decider.main.predictor.target

    def check(self, top: Table, target: Target, is_log: bool) -> None:
        """Refuse a comparison that this table, of which `top` is the first part, can't make."""
        with of_the_old_policy():
            if top.match(self.target.name) != top.find(target.name):
                raise InputError(
                    f"its target is {listing([self.target.name])}, and the new one's is "
                    f"{listing([target.name])}; compare two models of one target"
                )
            if self.decider.main.effects and not is_log:
                raise InputError(
                    "its actions change the outcomes, which the new one doesn't allow for; fit "
                    "that with --action too"
                )
            top.require_apart(self.decider.models[-1].encoder.inputs)

    def remarks(self, sample: Table) -> list[str]:
        """On its inputs that are not as they were, since those would make it look worse."""
        time = None if self.design.time is None else self.design.time.name
        with of_the_old_policy():
            read = self.decider.read(sample, notes=False)
        faults = (shifted_columns(own, model, time, self.decider.unit) for model, own, _ in read)
        return [f"For the old policy, {fault}." for fault in dict.fromkeys(chain(*faults))]

    def costed_by(self, loss: Loss, target: Target) -> Self:
        """As a rival under this loss, which must have a cost for all that it may decide."""
        own, actions = _listed(self.loss, self.target.classes), _listed(loss, target.classes)
        if actions is None:
            strange = [a for a in (() if own is None else own.tolist()) if isinstance(a, str)]
        elif own is None:
            raise InputError(
                f"the old policy decides any number, and these costs are for {listing(actions)}"
            )
        else:
            theirs = label_array(self.target.classes or target.classes)
            further = theirs[matching_positions(theirs, target.classes) < 0]
            if target.has_classes and len(further) < len(theirs):  # it may know a rare class too
                actions = loss.actions([*target.classes, *further.tolist()])
            strange = own[matching_positions(own, actions.tolist()) < 0].tolist()
        if strange:
            raise InputError(
                f"the old policy may decide {listing(strange)}, which these costs lack; give "
                "--costs with the actions of both policies"
            )
        return replace(self, actions=actions, fitted=None)

    def act(self, table: Table) -> Array:
        """Its decisions, spelt as the certificate's costs spell them."""
        with of_the_old_policy():
            taken = self.decider.act(
                LabelledData.read(table, self.target, self.loss, None), self.loss
            )
        if self.actions is None:
            return taken
        return self.actions[matching_positions(taken, self.actions.tolist())]

    def grouping(self, design: SamplingDesign, top: Table) -> SamplingDesign:
        """The new policy's design, with any groups that only the old one was told of or found."""
        unit = self.design.unit if self.design.role != "input" else None
        if design.groups or not (design.find_groups and unit and top.match(unit)):
            return design
        return replace(design, groups=(top.find(unit),), role="declared")

    def read(self, table: Table, labelled: Mask) -> dict[Any, Array]:
        """What `used` and `met` need of each row in a part of a table."""
        fitted, unit = self.fitted, self.design.unit
        with of_the_old_policy():
            keys = {} if fitted is None else fitted.read(table, labelled)
            met = self.decider.knows(table) & (self.decider.pooled is not None)
            if fitted is not None and fitted.groups is not None and unit and table.match(unit):
                met |= np.isin(id_hashes(table, unit), fitted.groups)
        return {("old", key): values for key, values in (keys | {"met": met}).items()}

    def used(self, survey: Survey, trusting: bool) -> Readings:
        """The rows that it learned from."""
        facts, sample = survey.facts, survey.rows(survey.facts.labelled)
        if self.fitted is None:
            return Readings([np.zeros(len(facts), bool)], False)
        read = {key[1]: values for key, values in survey.read.items() if key[0] == "old"}
        with of_the_old_policy():
            return self.fitted.match(read, facts.present, sample, sample.places, trusting)

    def met(self, survey: Survey) -> Mask:
        """The rows of groups that it learned from, which can't stand for new groups."""
        unit, facts = survey.sample.match(self.design.unit or ""), survey.facts
        if unit is None or unit not in map(survey.sample.match, facts.design.groups):
            return np.zeros(len(facts), bool)
        return facts.with_their_groups(survey.read["old", "met"])


def _listed(loss: Loss, classes: tuple[Any, ...]) -> Array | None:
    return loss.actions(classes) if classes or loss.is_table else None


def verdict(certificate: Certificate, money: Money) -> str:
    """Whether a certificate against an old policy proves the new one cheaper, and if not, why."""
    saving, bound = certificate.saving, certificate.bound("saving")
    if saving is None or bound is None:
        return f"Not proven: {certificate.saving_withheld}."
    if saving.proven:
        only = qualifications(certificate, saving.cap, money)
        return (
            f"Proven: with {percent(certificate.confidence)} confidence, the new policy saves at "
            f"least {money.at_least(saving.lower)} {money.rate()} over the old one{only}."
        )
    if saving.estimate == 0:
        return "Not proven: the two policies cost the same on these rows."
    if saving.estimate < 0:
        more = money.about(-saving.estimate)
        return f"Not proven: the new policy cost {more} more {money.rate()} than the old one here."
    why = "that could be luck"
    if certificate.time:
        why = f"a backtest along {listing([certificate.time])} proves nothing of later rows"
    elif certificate.doubt:
        why = certificate.doubt
    elif bound.details.get("partial"):
        why = "that leaves out rows on which the log never tried the old one's decision"
    elif bound.details.get("heavy_tail"):
        why = "rare, very large costs could undo that"
    return (
        f"Not proven: the new policy saved {money.about(saving.estimate)} {money.rate()} over the "
        f"old one here, but {why}."
    )
