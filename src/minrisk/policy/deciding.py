"""The part of a policy that predicts and decides."""

import logging
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from minrisk.certify.certificate import Certificate
from minrisk.distributions import Distribution
from minrisk.errors import InputError
from minrisk.losses import Loss, LossLike, as_loss
from minrisk.passes import Progress
from minrisk.rules.allocation import Allocation
from minrisk.rules.deciding import Decider
from minrisk.rules.decision_table import DecideOptions, decided, explained
from minrisk.rules.exploring import Exploration
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import LimitsLike
from minrisk.rules.one_row import RowDecider
from minrisk.splits.design import SamplingDesign
from minrisk.tables import Table, check_writable, open_table, read_table, write_blocks
from minrisk.training.log import Log
from minrisk.training.predictor import Rule
from minrisk.training.scopes import RowScope
from minrisk.training.target import Target

log = logging.getLogger("minrisk")


class Deciding:
    """The methods of `Policy` that need no outcomes, and the fields that they read."""

    target: Target
    loss: Loss | None
    certificate: Certificate | None
    decider: Decider
    design: SamplingDesign

    @property
    def log(self) -> Log | None:
        """How its table was a log, if the actions changed the outcomes."""
        return effects.logging.log if (effects := self.decider.main.effects) else None

    @property
    def promises(self) -> tuple[Limit, ...]:
        return self.decider.prices.limits if self.decider.prices else ()

    def predict_dist(self, data: Any, action: Any = None) -> Distribution:
        """The distribution of each row's outcome. For a model of a log, under this `action`."""
        if (self.log is None) != (action is None):
            raise InputError(
                "a model of a log needs an `action` to predict under, and no other does"
            )
        if action is None:
            return self.decider.predict(read_table(data), notes=True)
        return self.decider.predict_under(read_table(data), action)

    def decide(
        self,
        data: Any,
        loss: LossLike | None = None,
        *,
        fallback: Any = None,
        limits: LimitsLike = (),
        by: str | None = None,
        explore: float | None = None,
        seed: int | None = None,
        reasons: int = 0,
        background: Any = None,
    ) -> Any:
        """The table, with each row's `decision`, its `expected_loss` and the beliefs behind it.

        `caution` says why a row is unlike those that the certificate covers. Such rows get the
        `fallback` action, if one is given. `limits`, such as `"count(decision=review) <= 200"`,
        hold on this batch, or within each value of the column `by`. A share `explore` of the rows
        get an action at random, and a `propensity` column then has each decision's chance.
        `reasons=4` adds the `next_best` action, the `margin` over it, and the four inputs that
        `explain` credits most.
        """
        asked = Exploration.of(explore, seed), reasons, _rows(background)
        options = DecideOptions(fallback, limits, by, *asked)
        table, allocation = self.allocated(read_table(data), loss, options)
        for sentence in allocation.sentences() if allocation else ():
            log.info("%s", sentence)
        return table.native()

    def decide_one(
        self,
        row: Mapping[str, Any],
        loss: LossLike | None = None,
        *,
        fallback: Any = None,
        reasons: int = 0,
        background: Any = None,
    ) -> dict[str, Any]:
        """What `decide` adds to one row, as a dict of plain values. Threads may share a policy."""
        if not hasattr(row, "keys"):
            raise InputError(f"a row is a dict of its cells by column, not {type(row).__name__}")
        row = row if isinstance(row, dict) else dict(row)
        if loss is None and not reasons and (found := self._one_row(row, fallback)):
            return found
        table = read_table([row or {"": None}])
        new = self.decided(
            table, loss, DecideOptions(fallback, reasons=reasons, background=_rows(background))
        )
        cells = ((name, new.series(name).item()) for name in new.added)
        return {re.sub("^(minrisk_)+", "", k): None if v != v else v for k, v in cells}

    def explain(self, data: Any, loss: LossLike | None = None, *, background: Any = None) -> Any:
        """Each input's Shapley value in the `margin` of each row's decision, in the cost's units.

        With `base`, a row's values add up to its margin. Rows are compared with simulated ones
        like the fitting rows, or with up to 32 rows of the table `background`.
        """
        table = read_table(data)
        return table.beside(explained(self.decider, table, self.settled(loss), _rows(background)))

    @cached_property
    def _one_row(self) -> RowDecider:
        loss = self.settled(None)
        return RowDecider(self.decider, loss, *self._covered(loss))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_one_row"}

    def allocate(
        self,
        data: Any,
        limits: LimitsLike,
        loss: LossLike | None = None,
        *,
        fallback: Any = None,
        by: str | None = None,
    ) -> Allocation:
        """What `decide` gives under `limits`, as `table`, with what each of them costs."""
        options = DecideOptions(fallback, limits, by)
        table, allocation = self.allocated(read_table(data), loss, options)
        if allocation is None:
            raise InputError("there are no limits to allocate under; use `decide`")
        return replace(allocation, table=table.native())

    def decide_into(
        self,
        data: Any,
        output: str | os.PathLike[str],
        loss: LossLike | None = None,
        *,
        fallback: Any = None,
        explore: float | None = None,
        seed: int | None = None,
        reasons: int = 0,
        background: Any = None,
        into: str | None = None,
        if_exists: str = "fail",
        scheduler: Any = None,
        progress: Progress | None = None,
    ) -> None:
        """Write what `decide` gives to a file, a block at a time, whole or not at all.

        With a database's URL, it goes `into` that table. `if_exists` is fail, append or replace.
        """
        check_writable(output, into, if_exists)
        with open_table(data).running(scheduler, progress) as parts:
            options = DecideOptions(
                fallback, exploration=Exploration.of(explore, seed), reasons=reasons
            )
            options = replace(options, background=_rows(background)).for_parts(self.decider, parts)
            work = partial(self.decided, loss=loss, options=options)
            write_blocks(
                parts.map(work, "deciding"), output, parts.path, into=into, if_exists=if_exists
            )

    def decided(
        self, table: Table, loss: LossLike | None = None, options: DecideOptions | None = None
    ) -> Table:
        """`decide`, from and to minrisk's own kind of table."""
        return self.allocated(table, loss, options or DecideOptions())[0]

    def allocated(
        self, table: Table, loss: LossLike | None, options: DecideOptions
    ) -> tuple[Table, Allocation | None]:
        """`decided`, with what any limits did."""
        chosen = self.settled(loss)
        return decided(self.decider, table, chosen, *self._covered(chosen), options)

    def _covered(self, loss: Loss) -> tuple[RowScope | None, str | None]:
        """The rows that the certificate leads with, and the column of times that may run on."""
        lead = self.certificate and self.certificate.scope
        scope = RowScope(lead.limits) if lead and loss == self.loss else None
        return scope, None if self.design.time is None else self.design.time.name

    def settled(self, loss: LossLike | None) -> Loss:
        """The loss to use: this one or the fit's, checked against the target."""
        if loss is None and self.loss is None:
            raise InputError("this model's loss was not one that a file can hold; pass a loss")
        chosen = self.target.settle(self.loss if loss is None else as_loss(loss))
        if (
            isinstance(self.decider.main.predictor, Rule)
            and self.loss is not None
            and chosen != self.loss
        ):
            raise InputError("a linear rule serves only the loss it was fitted to; fit it again")
        if effects := self.decider.main.effects:
            effects.places(tuple(chosen.choices) if chosen.is_table else ())
        if self.promises and self.loss is not None and chosen != self.loss:
            raise InputError(
                "this model keeps its limits under its own costs only; for others, set the limits "
                "again with `certify --costs FILE -o NEW` (in Python, with_limits)"
            )
        return chosen


def _rows(data: Any) -> Table | None:
    return None if data is None else read_table(data)
