"""Following labelled batches as they arrive, for a cost that has passed its bound."""

import hashlib
import json
import logging
import os
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from minrisk import storage
from minrisk.bounds import Bets
from minrisk.errors import InputError, listing
from minrisk.losses import LossLike
from minrisk.policy.alarm.batches import batches
from minrisk.policy.alarm.counting import Standing, Totals, count
from minrisk.policy.alarm.sightings import Sight, Sightings
from minrisk.policy.alarm.verdict import Verdict
from minrisk.policy.certificates.certifying import Terms
from minrisk.policy.certificates.recertifying import ledger_of
from minrisk.policy.layout import Layout
from minrisk.policy.policy import Policy, as_policy
from minrisk.policy.stored import stored_types
from minrisk.storage.plain import Packer
from minrisk.tables import ReadOptions
from minrisk.tables.read import FROM_THE_FILE
from minrisk.words import percent

log = logging.getLogger("minrisk")


@dataclass(frozen=True, eq=False)
class State:
    """A watch's file. `model` and `terms` are digests of what it is about."""

    model: str
    terms: str
    standing: Standing
    stamps: tuple[str, ...] = ()  # of the files that need not be read again
    alarm_rows: int | None = None


_TYPES = {kind.__name__: kind for kind in (State, Standing, Totals, Bets, Sightings, Sight)}


def watch(
    policy: Policy,
    data: Any,
    state: str | os.PathLike[str],
    loss: LossLike | None = None,
    *,
    at_most: float | None = None,
    confidence: float | None = None,
    cap: float | None = None,
    independent: bool = False,
    reading: ReadOptions = FROM_THE_FILE,
) -> Verdict:
    """Count the labelled rows that are new, and say whether the cost has passed its bound.

    Args:
        policy: The model whose decisions are watched.
        data: A table or a file, which is one batch, or a folder whose files are batches.
        state: The file that carries the evidence from run to run. The first run makes it.
        loss: Other costs than the fit's. They need `at_most`.
        at_most: The limit on the mean cost. By default, the certificate's upper bound.
        confidence: One less the chance of a false alarm, over all runs. By default, the fit's.
        cap: Count no row as costing more. Another than the certificate's needs `at_most`.
        independent: Take the rows as independent, and look for no groups.
        reading: How to read files, where they leave it open.
    """
    policy = as_policy(policy, "a watch")
    ledger = ledger_of(policy, "watch")
    layout = replace(policy.layout, time=None)
    if independent:
        layout = Layout(weight=layout.weight, independent=True)
    terms = replace(policy.terms(policy.settled(loss), confidence, cap, None), layout=layout)
    if not (layout.grouped or layout.weight):
        terms = replace(terms, heaviest=1.0)
    limit, basis = _limit(policy, terms, at_most)
    bets = Bets.against(limit, terms.range.low, terms.range.high)
    model = _digest(policy.certificate, policy.leaderboard, policy.encoder, policy.predictor)
    fixed = _digest(terms.loss, (limit, bets.low, bets.high, float(terms.confidence)), layout)
    # The fit's table tells whether rows repeat by chance, where small batches can't.
    seen = Sightings(row_chance=getattr(ledger, "twin_chance", 1.0))
    now = saved = _resumed(state, State(model, fixed, Standing(bets, seen=seen)))

    new, name = Totals(), ""
    try:
        for batch in batches(data, reading, set(now.stamps)):
            name = batch.name
            standing, added = count(policy, terms, now.standing, batch)
            stamps = (*now.stamps, batch.stamp) if batch.stamp else now.stamps
            now, new, name = replace(now, standing=standing, stamps=stamps), new.plus(added), ""
            if now.alarm_rows is None and standing.bets.evidence * (1 - terms.confidence) >= 1:
                now = replace(now, alarm_rows=standing.totals.rows)
    except InputError as error:
        cause = f"{name!r}: {error}" if name and name not in str(error) else str(error)
        if now.alarm_rows is None:
            raise InputError(cause) from error
        log.warning("stopped at a bad batch: %s", cause)  # which must not hide an alarm
    finally:
        if now is not saved:
            storage.save(state, now, _TYPES)
    return Verdict(
        alarm=now.alarm_rows is not None,
        alarm_rows=now.alarm_rows,
        evidence=now.standing.bets.evidence,
        false_alarm_rate=round(1 - terms.confidence, 15),
        limit=limit,
        basis=basis,
        cap=terms.range.cap,
        rows=now.standing.totals.rows,
        estimate=now.standing.totals.mean,
        new_rows=new.rows,
        new_estimate=new.mean,
        assumptions=_assumptions(policy, terms, basis),
    )


def _limit(policy: Policy, terms: Terms, at_most: float | None) -> tuple[float, str]:
    if at_most is not None:
        if not isinstance(at_most, Real):
            raise InputError(f"at_most must be a number, not {listing([at_most])}")
        return float(at_most), "at_most"
    if (certificate := policy.certificate) is None:
        raise InputError("this model has no certificate; give a cost to watch for with --at-most")
    if terms.loss != policy.loss or terms.range.cap != certificate.cap:
        raise InputError(
            "the certificate is for other costs or another cap; give a cost to watch for with "
            "--at-most"
        )
    return certificate.upper, "certificate" if certificate.guarantee else "backtest"


def _resumed(path: str | os.PathLike[str], start: State) -> State:
    name, anew = repr(os.fspath(path)), "remove it or name another with --state, to start anew"
    if not os.path.exists(path):
        return start
    try:
        found = storage.load(path, _TYPES)
    except InputError:
        found = None
    if not isinstance(found, State):
        raise InputError(f"{name} is not the state of a watch, or it is damaged; see --state")
    if found.model != start.model:
        raise InputError(f"{name} watches another model, or this one before it changed; {anew}")
    if found.terms != start.terms:
        raise InputError(
            f"{name} began with another limit, loss, cap, confidence or --independent; give the "
            f"same options, or {anew}"
        )
    return found


def _digest(*parts: object) -> str:
    """Of the parts as a model file holds them. What it can't hold is known by its type."""
    packer, trees = Packer(stored_types()), []
    for part in parts:
        try:
            trees.append(packer.pack(part))
        except InputError:
            trees.append(type(part).__name__)
    digest = hashlib.sha256(json.dumps(trees).encode())
    for content in packer.members.values():
        digest.update(content)
    return digest.hexdigest()


def _assumptions(policy: Policy, terms: Terms, basis: str) -> tuple[str, ...]:
    layout, noun = terms.layout, "group" if terms.layout.grouped else "row"
    lines = [
        f"That assumes that {noun}s are independent, and that a row's cost has no bearing on "
        "whether or when it gets a label."
    ]
    if basis == "certificate":
        lines.append(
            f"The bound itself is too low for at most {percent(1 - policy.confidence)} of tables, "
            "and an alarm may then be true though nothing has changed."
        )
    if basis == "backtest":
        lines.append("The bound is from a past period, and was never a guarantee.")
    if layout.groups:
        lines.append(
            f"A group ({layout.group_names}) counts once, in the first batch with a label for it. "
            "If its rows come in several batches, the alarm is about the cost of its first rows. "
            "Groups that the model learned from can't be told from new ones."
        )
    if layout.weight:
        lines.append(f"Means are weighted by {listing([layout.weight])}.")
    return tuple(lines)
