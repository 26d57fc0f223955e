"""A log: a table in which a column says what was done to each row, which changed its outcome."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.labels import matching_positions
from minrisk.losses import Loss
from minrisk.statistics.association import differ, standardised
from minrisk.tables import Table

FEWEST_ROWS = 10  # with an action, to learn anything of it
_ADDED = re.compile(r"(p|loss)_.*|mean|q05|q50|q95|propensity|caution")
NO_BASE_RATE = (
    "a log must have its rows as they came, with none made up and no class sampled more than "
    "another, since the actions change the classes' shares"
)


@dataclass(frozen=True)
class Log:
    """The column of each row's `action`, and that of its chance, or `propensity`.

    A `randomised` log gave every row the same chances. With neither, it is observational.
    """

    action: str
    propensity: str | None = None
    randomised: bool = False

    @classmethod
    def of(cls, action: str | None, propensity: str | None, randomised: bool) -> Self | None:
        if propensity is not None and randomised:
            raise InputError("give --propensity or --randomised, not both")
        if action is None and (propensity is not None or randomised):
            raise InputError(
                "--propensity and --randomised need --action, the column of what was done"
            )
        return None if action is None else cls(action, propensity, bool(randomised))

    @property
    def observational(self) -> bool:
        return self.propensity is None and not self.randomised

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.action, self.propensity) if name is not None]

    def taken(self, table: Table, actions: tuple[Any, ...]) -> Ints:
        """Each row's action, as its place among `actions`."""
        labels = table.labels(name := table.find(self.action))
        table.refuse(name, labels.codes < 0, "is no action; say what was done on every row")
        places = matching_positions(np.array(labels.values, object), actions)[labels.codes]
        fault = f"is an action with no costs; they list {listing(actions)}"
        table.refuse(name, places < 0, fault)
        return places

    def follows_groups(self, table: Table, groups: Ints) -> bool:
        """Whether a group's rows tend to share an action, and so are no separate draws of it."""
        codes = table.labels(table.find(self.action)).codes
        taken = codes[:, None] == np.arange(codes.max() + 1)
        return differ(standardised(taken.astype(float)), groups) < 1e-3

    def chances(self, table: Table) -> Floats | None:
        """The chance of each row's own action, if a column has it."""
        if self.propensity is None:
            return None
        chances = table.numbers(name := table.find(self.propensity))
        fault = "is not a propensity, which is a chance above 0 and at most 1"
        table.refuse(name, ~((chances > 0) & (chances <= 1)), fault)
        return chances


def added_by_decide(table: Table) -> list[str]:
    """The columns that `decide` wrote after its decisions, which give those away."""
    added: list[str] = []
    for name in table.names:
        own = re.sub("^(minrisk_)*", "", name)
        follows = bool(added) and table.names[table.names.index(name) - 1] in added
        if own == "expected_loss" or (follows and _ADDED.fullmatch(own)):
            added.append(name)
    return added


def logged_actions(loss: Loss) -> tuple[Any, ...]:
    if not loss.is_table or len(loss.choices) < 2:
        raise InputError(
            "--action needs a cost file with a row for each action, such as "
            "`email,0.10 - 0.3*spend` under the header `action,cost`"
        )
    return tuple(loss.choices)


def check_counts(taken: Ints, actions: tuple[Any, ...]) -> None:
    counts = np.bincount(taken, minlength=len(actions))
    if counts.min() < FEWEST_ROWS:
        action, count = actions[int(counts.argmin())], int(counts.min())
        raise InputError(
            f"the action {listing([action])} was taken on {count} of these rows, too few to tell "
            f"what it does (the fewest is {FEWEST_ROWS}); take it out of the costs"
            + " and its rows out of the log"
            * (count > 0)
        )
