"""Following labelled batches as they arrive, for a cost that has passed its bound."""

import hashlib
import json
import logging
import os
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any

from minrisk.atomic import locked
from minrisk.bounds import Bets
from minrisk.certify.alarm.batches import batches
from minrisk.certify.alarm.checks import Checks
from minrisk.certify.alarm.counting import Monitor, MonitorState, Totals
from minrisk.certify.alarm.verdict import Verdict
from minrisk.certify.issuing import CertificateSpec
from minrisk.certify.new_rows import NewRows
from minrisk.errors import InputError, listing
from minrisk.losses import LossLike
from minrisk.policy.policy import Policy, as_policy
from minrisk.splits.design import SamplingDesign
from minrisk.splits.row_index import RowIndex
from minrisk.tables import Column, ReadOptions, Table
from minrisk.tables.read import FROM_THE_FILE
from minrisk.training.score_features import score_columns
from minrisk.words import percent

log = logging.getLogger("minrisk")


@dataclass(frozen=True, eq=False)
class WatchFile:
    """A watch's file. `model` and `terms` are digests of what it is about, if they are known."""

    model: str | None
    terms: str | None
    state: MonitorState
    stamps: tuple[str, ...] = ()  # of the files that need not be read again
    alarm_rows: int | None = None
    cause: str | None = None  # the check that raised the alarm, if it was not the cost of all rows


def watch(
    policy: Policy,
    data: Any,
    state: str | os.PathLike[str],
    loss: LossLike | None = None,
    *,
    at_most: float | None = None,
    confidence: float | None = None,
    cap: float | None = None,
    all_new: bool = False,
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
        all_new: Your word that the fit had none of these rows, for when it can't tell.
        independent: Take the rows as independent, and look for no groups.
        reading: How to read files, where they leave it open.
    """
    from minrisk import files

    policy = as_policy(policy, "a watch")
    policy.refuse_log("a watch")
    spec, fitted = policy.spec(loss, None, cap, confidence), policy.seen_or(all_new)
    design = policy.design.amended(SamplingDesign(find_groups=not independent, find_time=False))
    # The bound that is watched is the certificate's highest, so its range is the one to count in.
    cost = None if policy.certificate is None else policy.certificate.cost
    known = cost is not None and cost.among == "known"
    counted = spec.range(policy.decider.models[0 if known else -1], cost.rows if cost else 0)
    if cost and cost.cap is not None and spec.fitted_loss and spec.cap == policy.cap:
        counted = replace(counted, high=cost.cap)  # a backtest's is of the model before its refit
    limit, basis = _limit(policy, spec, counted.cap, at_most)
    bets = Bets.against(limit, counted.low, counted.high)
    checks = Checks({}, {})
    if at_most is None and policy.certificate:
        checks = Checks.of(policy.certificate, spec, policy.decider)
    model = _digest(policy.fitted_rows, policy.notes, asdict(policy.leaderboard))
    terms = _digest(
        str(spec.loss),
        spec.loss.to_dict(),
        limit,
        bets.low,
        bets.high,
        spec.confidence,
        independent,
        list(checks.bets),
    )
    with locked(state):
        start = MonitorState(bets, _index(policy, spec, design), others=checks.bets)
        now = saved = _resumed(state, WatchFile(model, terms, start))
        rows = NewRows(
            policy.decider, design, policy.design.unit, fitted and fitted.all_used(), all_new
        )

        new, name = Totals(), ""
        try:
            for batch in batches(data, reading, set(now.stamps)):
                name, before = batch.name, now.state
                if score_columns(policy.encoder) and not before.seen.tables:
                    before = replace(before, seen=_index(policy, spec, design, batch.table))
                after, added = Monitor(rows, spec, checks).count(before, batch)
                stamps = (*now.stamps, batch.stamp) if batch.stamp else now.stamps
                now, new, name = replace(now, state=after, stamps=stamps), new.plus(added), ""
                if now.alarm_rows is None and after.evidence * (1 - spec.confidence) >= 1:
                    cause = after.cause(1 / (1 - spec.confidence))
                    now = replace(now, alarm_rows=after.totals.rows, cause=cause)
        except InputError as error:
            why = f"{name!r}: {error}" if name else str(error)
            if now.alarm_rows is None:
                raise InputError(why) from error
            log.warning("stopped at a bad batch: %s", why)  # which must not hide an alarm
        finally:
            if now is not saved:
                files.save(state, now)
    return Verdict(
        alarm=now.alarm_rows is not None,
        alarm_rows=now.alarm_rows,
        cause=now.cause,
        evidence=now.state.evidence,
        checks=tuple(checks.bets),
        false_alarm_rate=round(1 - spec.confidence, 15),
        limit=limit,
        basis=basis,
        cap=counted.cap,
        rows=now.state.totals.rows,
        estimate=now.state.totals.mean,
        new_rows=new.rows,
        new_estimate=new.mean,
        assumptions=_assumptions(policy, design, basis, all_new),
    )


def _index(
    policy: Policy, spec: CertificateSpec, design: SamplingDesign, first: Table | None = None
) -> RowIndex:
    """An empty index, on every column that a row's cost or its group depends on.

    The fit's table tells whether rows repeat by chance, where small batches can't. Rows with scores
    are told apart by the fit's other columns too, if the `first` batch has them.
    """
    own, seen = (*policy.encoder.columns, policy.target.column), policy.seen
    if first is not None and seen is not None:
        seen = seen.for_table(first)
        own = seen.indexes[0].key.columns
    more = [Column(name, "category") for name in design.groups]
    more += [Column(name, "number") for name in (design.weight, *spec.loss.columns) if name]
    columns = (*(c for c in more if c.name not in [each.name for each in own]), *own)
    return RowIndex.empty(columns, seen.indexes[0].identity if seen else "none")


def _limit(
    policy: Policy, spec: CertificateSpec, cap: float | None, at_most: float | None
) -> tuple[float, str]:
    if at_most is not None:
        if not isinstance(at_most, Real):
            raise InputError(f"at_most must be a number, not {listing([at_most])}")
        return float(at_most), "at_most"
    if (certificate := policy.certificate) is None:
        raise InputError("this model has no certificate; give a cost to watch for with --at-most")
    if not spec.fitted_loss or cap != certificate.cap:
        raise InputError(
            "the certificate is for other costs or another cap; give a cost to watch for with "
            "--at-most"
        )
    return certificate.upper, "certificate" if certificate.guarantee else "backtest"


def _resumed(path: str | os.PathLike[str], start: WatchFile) -> WatchFile:
    from minrisk import files

    name, anew = repr(os.fspath(path)), "remove it or name another with --state, to start anew"
    if not os.path.exists(path):
        return start
    try:
        found = files.read(path)
    except InputError:
        found = None
    if not isinstance(found, WatchFile):
        raise InputError(f"{name} is not the state of a watch, or it is damaged; see --state")
    if found.model is None:  # a file of version 1, in which the limit alone can be compared
        seen, bets = found.state.seen, (found.state.bets, start.state.bets)
        seen = replace(seen, key=replace(seen.key, columns=start.state.seen.key.columns))
        terms = start.terms if len({(b.limit, b.low, b.high) for b in bets}) == 1 else None
        found = replace(
            found, model=start.model, terms=terms, state=replace(found.state, seen=seen)
        )
    if found.model != start.model:
        raise InputError(f"{name} watches another model, or this one before it changed; {anew}")
    if found.terms != start.terms:
        raise InputError(
            f"{name} began with another limit, loss, cap, confidence or --independent; give the "
            f"same options, or {anew}"
        )
    return found


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


def _assumptions(
    policy: Policy, design: SamplingDesign, basis: str, all_new: bool
) -> tuple[str, ...]:
    noun = "group" if design.grouped else "row"
    lines = [
        f"That assumes that {noun}s are independent, and that a row's cost has no bearing on "
        "whether or when it gets a label."
    ]
    if basis == "certificate":
        share = percent(1 - policy.confidence)
        lines.append(
            f"The bound itself is too low for at most {share} of tables, "
            "and an alarm may then be true though nothing has changed."
        )
    if basis == "backtest":
        lines.append("The bound is from a past period, and was never a guarantee.")
    if design.groups:
        lines.append(
            f"A group ({design.group_names}) counts once, in the first batch with a label for it. "
            "If its rows come in several batches, the alarm is about the cost of its first rows. "
            + (
                "Groups that the model learned from are left out."
                if design.role == "declared"
                else "Each further row of one that the model learned from counts on its own."
            )
        )
    if all_new:
        lines.append("On your word (--all-new), the fit had none of the rows that were counted.")
    if design.weight:
        lines.append(f"Means are weighted by {listing([design.weight])}.")
    return tuple(lines)
