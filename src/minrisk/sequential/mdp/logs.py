"""A policy from a table of logged steps."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.bounds.checks import numbers, whole
from minrisk.errors import InputError, listing
from minrisk.labels import TRUTHS, label_array, label_key, positions
from minrisk.sequential.mdp.experience import ENOUGH, Experience
from minrisk.sequential.mdp.planning import checked_discount
from minrisk.sequential.mdp.policy import Discount, TabularPolicy, places_of
from minrisk.tables import Table, read_table

_ARRIVALS = 5  # a state reached this often and never left is hardly where a log chanced to stop


def learn_from_log(
    data: Any,
    discount: Discount = 0.99,
    *,
    state: str = "state",
    action: str = "action",
    reward: str = "reward",
    next_state: str = "next_state",
    terminated: str | None = None,
    truncated: str | None = None,
    ends: Iterable[object] | None = None,
    start: object = None,
    enough: int = ENOUGH,
    method: str = "policy-iteration",
) -> TabularPolicy:
    """Plan on the process that the rows, in any order, make most likely.

    Columns named terminated and truncated are read without being asked for. `ends` names states
    in which an episode is over, and `start` the state where one begins, or a dict of their shares.
    `policy.thin` lists the states with fewer than `enough` rows behind their action.

    A state that is reached but never acted in counts as the worst that the rewards allow, and has
    no action until `policy.otherwise` gives one. With no terminated column or `ends`, a state that
    is reached 5 times without truncation, and never left, is read as final. A column named done is
    not read unless you name it, since it often includes time limits. The values assume that the
    state holds all that the logged decisions were based on.
    """
    discount, enough = checked_discount(discount), whole(enough, "enough", 1)
    table = read_table(data)
    terminated, truncated = (
        _column(table, terminated, "terminated"),
        _column(table, truncated, "truncated"),
    )
    if len({state, action, reward, next_state}) < 4 or (terminated and terminated == truncated):
        raise InputError("one column is named for two parts of a step; each needs its own")
    sources, targets, moves = table.labels(state), table.labels(next_state), table.labels(action)
    rewards, ended, cut = table.numbers(reward), _flags(table, terminated), _flags(table, truncated)
    table.refuse(state, sources.codes < 0, "is not a state")
    table.refuse(action, moves.codes < 0, "is not an action")
    table.refuse(reward, np.isnan(rewards), "is not a reward")
    table.refuse(next_state, (targets.codes < 0) & ~ended, "is missing, in a step not terminated")

    acted = set(sources.keys)
    states = sources.values + [value for value in targets.values if label_key(value) not in acted]
    afters = np.append(positions(label_array(targets.values), states), -1)[targets.codes]
    notes = [*table.notes, *sources.notes, *moves.notes, *targets.notes]
    if ends is not None:
        named = [ends] if isinstance(ends, str) else ends
        ended = ended | np.isin(afters, places_of("state", named, states))
    elif terminated is None:
        arrivals = np.bincount(afters[~cut], minlength=len(states))
        final = [s for s in range(len(acted), len(states)) if arrivals[s] >= _ARRIVALS]
        ended = np.isin(afters, final)
        if final:
            notes.append(
                f"the log often reaches {listing(states[s] for s in final)} and never goes on, "
                "which was read as termination; if it is not, pass ends=[]"
            )
    if terminated is None and _column(table, None, "done") not in (None, truncated):
        notes.append(
            "column 'done' was not read, as it may include time limits; "
            "if it marks true ends only, pass terminated='done'"
        )

    seen = Experience(states, moves.values)
    pairs = sources.codes * len(moves.values) + moves.codes
    seen.add(pairs, rewards, np.where(ended, len(states), afters))
    if start is not None:
        seen.starts = _starts(start, states)
    policy = seen.policy(discount, method, enough)
    if seen.unexplored.any():
        notes.append("a state never acted in counts as the worst that the log's rewards allow")
    return replace(policy, notes=(*policy.notes, *notes))


def _column(table: Table, given: str | None, usual: str) -> str | None:
    return given or next((name for name in table.names if label_key(name) == usual), None)


def _flags(table: Table, name: str | None) -> Mask:
    if name is None:
        return np.zeros(len(table), dtype=bool)
    labels = table.labels(name)
    readable = np.array([*(key in TRUTHS for key in labels.keys), False])
    table.refuse(name, ~readable[labels.codes], "is neither true nor false")
    return np.array([TRUTHS[key] == "1" for key in labels.keys])[labels.codes]


def _starts(start: object, states: list[Any]) -> Floats:
    shares = start if isinstance(start, Mapping) else {start: 1}
    weights = numbers(list(shares.values()), "the shares in start")
    if not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
        raise InputError("the shares in start must be finite, not negative and not all 0")
    return np.bincount(places_of("state", shares, states), weights, len(states)).astype(float)
