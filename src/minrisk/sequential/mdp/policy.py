"""An action for each state."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array, label_key, positions
from minrisk.words import counted, figure

Discount = float | Literal["average"]


@dataclass(frozen=True, eq=False, repr=False)
class TabularPolicy:
    """A policy with one action for each state. Call it with a state to get that action.

    `choices[s]` is a position in `actions`, or -1 where there are no grounds for one. `values`
    is each state's discounted value or average reward, and `value` their mean at the start.
    If the policy was learned, these are estimates, and `rows[s, a]` counts the steps behind it.
    """

    states: list[Any]
    actions: list[Any]
    choices: Ints
    values: Floats
    value: float | None
    discount: Discount
    rows: Ints | None = None
    thin: tuple[Any, ...] = ()
    notes: tuple[str, ...] = ()
    fallback: int = -1

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return dict(zip(map(label_key, self.states), self.choices.tolist(), strict=True))

    def _choice(self, state: object) -> int:
        if isinstance(state, tuple):
            state = tuple(label_array(state).tolist())
        choice = self._by_key.get(label_key(state), -1)
        return choice if choice >= 0 else self.fallback

    def __call__(self, state: object) -> Any:
        if (choice := self._choice(state)) < 0:
            raise no_action([state])
        return self.actions[choice]

    def otherwise(self, action: object) -> Self:
        """The policy that takes `action` wherever this one has no grounds for any."""
        return replace(self, fallback=places_of("action", [action], self.actions)[0])

    def among(self, states: list[Any], actions: list[Any]) -> Ints:
        """The choices in another numbering of states and actions, with -1 for none."""
        own = np.array([self._choice(state) for state in states])
        places = np.append(positions(label_array(self.actions), actions), -1)[own]
        if (strange := (own >= 0) & (places < 0)).any():
            raise no_such("action", self.actions[own[strange][0]], actions)
        return places

    def table(self) -> Any:
        """A Polars table with a row for each state."""
        import polars as pl

        chosen = [self._choice(state) for state in self.states]
        columns: dict[str, Any] = {
            "state": self.states,
            "action": [self.actions[c] if c >= 0 else None for c in chosen],
            "value": self.values,
        }
        if self.rows is not None:
            thin = set(self.thin)
            columns |= {
                "rows": self.rows.sum(axis=1),
                "action_rows": self.rows[np.arange(len(chosen)), self.choices],
                "untried": (self.rows == 0).sum(axis=1),
                "thin": [state in thin for state in self.states],
            }
        return pl.DataFrame(columns, strict=False, nan_to_null=True)

    def __repr__(self) -> str:
        aim = "average reward" if self.discount == "average" else f"discount {self.discount}"
        text = f"A policy for {counted(len(self.states), 'state')}, by {aim}."
        if self.value is not None:
            kind = "Value" if self.rows is None else "Estimated value"
            text += f" {kind} from the start: {figure(self.value, 6)}."
        return "\n".join([text, *(f"note: {note}" for note in self.notes)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """`minrisk.load` opens the file."""
        from minrisk import files

        files.save(path, self)


def places_of(what: str, named: Iterable[object], known: list[Any]) -> list[int]:
    """Return the positions of the named states or actions, which must all be known."""
    places = positions(labels := label_array(named), known).tolist()
    if -1 in places:
        raise no_such(what, labels[places.index(-1)], known)
    return places


def no_action(states: list[Any]) -> InputError:
    return InputError(
        f"the policy has no action for the state {listing(states)}; "
        "give it one with policy.otherwise(action)"
    )
