"""How `show` prints a bandit."""

from typing import TYPE_CHECKING

from minrisk.cli.output import print_json, print_table, say
from minrisk.words import counted

if TYPE_CHECKING:
    from minrisk.sequential import Bandit


def print_bandit(bandit: "Bandit", json: bool) -> None:
    rule, seen = type(bandit).__name__, bandit.rewards
    arms = [
        {"name": name, "n": int(count), "observed": float(mean) if count else None}
        for name, count, mean in zip(bandit.arms.tolist(), seen.count, seen.mean, strict=True)
    ]
    if json:
        return print_json(
            {"task": "bandit", "rule": rule, "rows": int(sum(seen.count)), "arms": arms}
        )
    say(f"A bandit ({rule}) that has seen {counted(seen.count.sum(), 'reward')}.")
    print_table(["arm", "n", "mean reward"], [list(arm.values()) for arm in arms])
