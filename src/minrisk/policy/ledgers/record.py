"""What every kind of ledger offers: which rows of a table a model has not learned from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Ints, Mask
from minrisk.errors import InputError
from minrisk.tables import Column, Table

Counting = Callable[[Table], Mask]
"""The rows that may count, in any part of one table."""


class Overlap(InputError):
    pass


@dataclass(frozen=True, eq=False)
class Without:
    places: Ints

    def __call__(self, table: Table) -> Mask:
        return ~np.isin(table.places, self.places)


class Record(ABC):
    columns: tuple[Column, ...]  # the inputs, then the target
    sources: tuple["Record", ...]  # of the models that this one transferred from

    @abstractmethod
    def trace(self, table: Table, labelled: Mask) -> Any:
        """What a part of a table shows of the model's rows. The parts' traces merge."""

    @abstractmethod
    def judge(self, traces: Any, locate: Callable[[int], str]) -> list[Counting]:
        """The rows that a certificate may count; or `Overlap`. `locate` names a row by its place.

        A table of few distinct rows can hold every original row by chance. Where that can't be
        told from holding the original, both readings are returned, the likelier first.
        """

    @property
    @abstractmethod
    def _legible(self) -> bool: ...

    @property
    def legible(self) -> bool:
        """Whether so few rows are possible that trying them all would find the table's own."""
        return self._legible or any(source.legible for source in self.sources)

    def fresh(self, table: Table, labelled: Mask) -> list[Mask]:
        """`judge`, for a table in memory."""
        readings = self.judge(
            self.trace(table, labelled),
            lambda place: table.locate(int(np.argmax(table.places == place))),
        )
        return [counting(table) for counting in readings]

    def knows_inputs(self, table: Table) -> bool:
        """Whether the model learned from these rows' inputs, whatever their target."""
        return False

    def check_unlabelled(self, table: Table) -> None:  # noqa: B027
        """Refuse rows that the model learned from before they had a target."""

    def check_others(self, table: Table, counted: Mask) -> None:
        """Refuse rows that the model met without their targets, or through another model."""
        self.check_unlabelled(table.take(counted))
        for source in self.sources:
            source.check_unseen(table)

    def check_unseen(self, table: Table) -> None:
        """Refuse a table for transfer if, as far as its columns tell, this model has seen it."""
        *inputs, target = (table.match(column.name) is not None for column in self.columns)
        if not all(inputs):
            return
        seen = self.knows_inputs(table)
        if target and not seen:
            try:
                labelled = table.labels(table.find(self.columns[-1].name)).codes >= 0
                seen = not self.fresh(table, labelled)[0].all()
            except Overlap:
                seen = True
        if seen:
            raise InputError(
                "the model to transfer from learned from some of these rows, so they can neither "
                "test it nor certify; use rows that it has not seen"
            )


@dataclass(frozen=True, eq=False)
class Ledgers(Record):
    """Of a fit and its updates. A row counts only if all of them allow it."""

    columns: tuple[Column, ...]
    sources: tuple[Record, ...]
    each: tuple[Record, ...]

    @classmethod
    def of(cls, old: Record, new: Record) -> Self:
        return cls(
            old.columns, old.sources, (*(old.each if isinstance(old, Ledgers) else [old]), new)
        )

    @property
    def _legible(self) -> bool:
        return any(ledger.legible for ledger in self.each)

    def trace(self, table: Table, labelled: Mask) -> list[Any]:
        return [ledger.trace(table, labelled) for ledger in self.each]

    def judge(self, traces: list[Any], locate: Callable[[int], str]) -> list[Counting]:
        readings = [
            ledger.judge(own, locate) for ledger, own in zip(self.each, traces, strict=True)
        ]
        likelier, other = (_All(tuple(each[k] for each in readings)) for k in (0, -1))
        return [likelier, other] if any(len(each) > 1 for each in readings) else [likelier]

    def knows_inputs(self, table: Table) -> bool:
        return any(ledger.knows_inputs(table) for ledger in self.each)

    def check_unlabelled(self, table: Table) -> None:
        self.each[0].check_unlabelled(table)


@dataclass(frozen=True, eq=False)
class _All:
    each: tuple[Counting, ...]

    def __call__(self, table: Table) -> Mask:
        return np.logical_and.reduce([counting(table) for counting in self.each])
