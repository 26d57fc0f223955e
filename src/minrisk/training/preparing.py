"""From the fitting rows of a table to a problem that the candidates can learn from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from minrisk.errors import InputError, listing
from minrisk.losses import Loss
from minrisk.splits.design import RowFacts, SamplingDesign
from minrisk.splits.marks import mark_columns
from minrisk.tables import Encoder, Table, infer_schema
from minrisk.tables.inputs import Inputs
from minrisk.training.data import LabelledData
from minrisk.training.log import Log, added_by_decide
from minrisk.training.problem import Problem
from minrisk.training.score_features import with_scores
from minrisk.training.screening import idle_date_parts
from minrisk.training.target import Target
from minrisk.words import counted

_FEWEST_ROWS = 4
_MOST_UNLABELLED = 5000
_MOST_DUMMY_CELLS = 20_000_000


@dataclass(frozen=True)
class ColumnRoles:
    """What the user has said of the columns, besides how the rows hang together."""

    target: str
    task: str | None = None
    baseline: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    id: str | None = None
    classes: tuple[object, ...] = ()  # that a fitted estimator knows, though the rows may lack some
    log: Log | None = None
    text: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()  # of a model from elsewhere

    def check(self, table: Table, design: SamplingDesign) -> None:
        roles = {"baseline": self.baseline, "weight": design.weight, "group": design.unit}
        roles |= {"time": design.time.name if design.time else None, "ID": self.id}
        roles |= {"action": self.log.action, "propensity": self.log.propensity} if self.log else {}
        for name in filter(None, (*roles.values(), *self.ignore, *self.categorical, *self.text)):
            table.require(name)
        table.require(self.target)
        for role, column in (*roles.items(), *(("text", name) for name in self.text)):
            if column == self.target:
                raise InputError(f"{listing([column])} can't be both the target and the {role}")
        others = {self.target, *roles.values(), *self.ignore, *self.categorical, *self.text}
        for name in self.scores:
            table.require(name)
            if name in others or table.is_index(name):
                raise InputError(f"{listing([name])} can't be a score and have another role too")

    def usable(self, table: Table, design: SamplingDesign) -> list[str]:
        """The columns that a model may read, unless they name its groups."""
        unused = {self.target, self.baseline, self.id, design.weight, *self.ignore}
        unused |= {
            *mark_columns(table),
            *(self.log.columns + added_by_decide(table) if self.log else ()),
        }
        return [name for name in table.names if name not in unused and not table.is_index(name)]

    def infer_target(self, table: Table, loss: Loss | None) -> Target:
        task = "classification" if self.target in self.categorical else self.task
        if self.classes and task in (None, "classification"):
            return Target.of_classes(table, self.target, self.classes)
        return Target.infer(table, self.target, loss, task)


def prepare(
    table: Table, facts: RowFacts, roles: ColumnRoles, target: Target, loss: Loss, seed: int
) -> Problem:
    """The problem of these fitting rows. Groups that are an input have their rows in every fold."""
    design, data = facts.design, LabelledData.read(table, target, loss, roles.baseline)
    if (count := data.labelled.sum()) < _FEWEST_ROWS:
        have = counted(count, "row")
        raise InputError(f"only {have} with a target to fit on; at least {_FEWEST_ROWS} are needed")
    spare, data = np.flatnonzero(~data.labelled), data.take(data.labelled)
    learned = design.groups if design.role == "input" else ()
    read = [n for n in roles.usable(table, design) if n in learned or n not in design.groups]
    declared = {*roles.categorical, *learned}.intersection(read)
    schema = infer_schema(data.table, read, declared, roles.text)
    schema = with_scores(schema, data.table, roles.scores) if roles.scores else schema
    encoder = Encoder.fit(data.table, schema)
    # Each group gets a column of its own, on which the linear models' priors shrink its effect.
    room = _MOST_DUMMY_CELLS // len(data)
    features = (
        replace(f, dummies=max(f.dummies, room)) if f.column in learned else f
        for f in encoder.features
    )
    encoder = replace(encoder, features=tuple(features))
    inputs, varied = Inputs.of(data.table, encoder), set(encoder.inputs)
    if idle := idle_date_parts(inputs.encoded, target.columns(data.outcomes)):
        encoder = encoder.without(idle)
        inputs = Inputs.of(data.table, encoder)
    inputs = replace(inputs, encoded=replace(inputs.encoded, fitting=True))

    notes = list(schema.notes)
    usable = [c.name for c in schema.columns if c.kind not in ("identifier", "empty", "text")]
    if flat := [name for name in usable if name not in varied]:
        notes.append(f"{listing(flat)}: left out as constant, or nearly so")
    if unlinked := sorted(varied - set(encoder.inputs)):
        notes.append(f"{listing(unlinked)}: left out, as the dates show no link to the target")
    notes = [] if roles.scores else notes  # the other columns only tell the rows apart
    unlabelled = None
    if target.has_classes and len(spare):
        spare = np.random.default_rng(seed).permutation(spare)[:_MOST_UNLABELLED]
        unlabelled = Inputs.of(table.take(spare), encoder)
    units = (facts.within_groups if learned else facts).units(data.table.places)
    units = replace(units, weights=units.weights * target.class_weights(data.outcomes))
    strata = target.codes(data.outcomes) if target.has_classes else None
    # Errors are learned from the folds, and on a small table a fit to four fifths errs more.
    folds = units.folds(10 if strata is None and len(data) <= 1000 else 5, strata, seed)
    problem = Problem(target, loss, data, inputs, units, folds, seed, encoder, schema, tuple(notes))
    return replace(problem, unlabelled=unlabelled, time=design.time.name if design.time else None)


def names(columns: str | Iterable[str]) -> tuple[str, ...]:
    """An argument that is one column's name, or several."""
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))
