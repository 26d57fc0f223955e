"""`fit`, for a table with more rows than are held in memory."""

from dataclasses import replace

from minrisk.arrays import Floats
from minrisk.errors import InputError
from minrisk.policy.assembling import Options, assemble, chosen_for, sourced
from minrisk.policy.cases import Cases
from minrisk.policy.certificates.certifying import labels_follow_actions
from minrisk.policy.insights import gather
from minrisk.policy.large.draw import units_of
from minrisk.policy.large.ledger import LargeLedger, some_inputs
from minrisk.policy.large.scoring import Scoring, rescored
from minrisk.policy.large.streamed import by_passes, from_statistics
from minrisk.policy.large.survey import survey
from minrisk.policy.policy import Policy
from minrisk.policy.preparing import Request
from minrisk.tables import Parts
from minrisk.words import counted

# The candidates that learn from every row. With only these, a small sample will do.
_STREAMED = {"least-squares", "bayesian-linear", "splines", "naive-bayes", "lda", "qda"}
_STREAMED |= {"logistic", "bayesian-logistic", "constant"}
_SMALL_SAMPLE = 30_000


def fit_large(parts: Parts, request: Request, options: Options, size: int) -> Policy:
    if options.select in ("aic", "bic", "evidence"):
        raise InputError(
            f"--select {options.select} can't compare models that saw different rows; use another "
            f"rule, or hold the table in memory with --sample {len(parts)}"
        )
    if options.candidates is None and options.model and "blend" not in options.model:
        options = replace(
            options, candidates=["constant" if options.model == "transfer" else options.model]
        )
    wanted = options.candidates
    streamed = isinstance(wanted, list | tuple) and all(
        map(_STREAMED.__contains__, map(str, wanted))
    )
    seen = survey(
        parts,
        request,
        lambda plan: chosen_for(
            plan, replace(options, model=None) if options.model == "transfer" else options
        ),
        min(size, _SMALL_SAMPLE) if streamed else size,
        10 if streamed else 5,
    )
    draw, reader, found = seen.draw, seen.guess.reader, seen.found
    plan, sources = sourced(seen.plan, options)
    problem, chosen = plan.problem, chosen_for(plan, options)
    if options.model and "blend" not in options.model:
        plan = replace(plan, problem=(problem := replace(problem, blended=False)))

    fits, unsettled = by_passes(parts, draw, reader, problem, chosen)
    for name, member in seen.guess.members.items():
        own = (found.statistics or {})[name]
        if name in [c.name for c in chosen] and (made := from_statistics(member, own, draw)):
            fits[name] = made
    places = draw.folds(problem.cases.table, units_of(problem.cases.table, draw.layout))
    for k, candidate in enumerate(chosen):
        if candidate.name in fits:
            folds, whole = fits[candidate.name]
            each = [folds[places[test[0]]] for _, test in problem.folds]
            chosen[k] = replace(candidate, member=whole, by_fold=each)

    rows, labelled, held = found.rows.tolist()
    notes = [
        f"a large table: {', '.join(fits) or 'no model'} learned from all {found.learned:,} "
        f"fitting rows; any other from a uniform sample of {len(problem):,} (see --sample). "
        "Each one's cost on the leaderboard is over its own rows"
    ]
    if unsettled:
        notes.append(f"{', '.join(unsettled)} had not quite settled when the passes ended")
    if rows > labelled:
        notes.append(f"{counted(rows - labelled, 'row')} with no target: not learned from")
    if strays := labelled - held - found.learned:
        notes.append(f"{counted(strays, 'row')} of classes too rare for the sample: not learned")
    plan = replace(plan, notes=(*plan.notes, *notes))
    policy, shipped = assemble(plan, request, options, chosen, parts.progress)
    assert found.digests is not None and found.prints is not None
    ledger = LargeLedger(
        plan.identity,
        seen.guess.printer,
        draw,
        len(parts),
        found.digests,
        found.prints,
        some_inputs(problem.cases.table, plan.identity, bool(draw.layout.copies)),
        sources if policy.transfers else (),
    )
    groups = found.fitted_groups
    policy = replace(
        policy,
        rows=rows,
        fitted_rows=labelled - held,
        heaviest=found.heaviest.value if groups is None else float(groups.counts.max()),
        mean_weight=reader.mean_weight,
    )

    terms = None
    if not plan.why_no_certificate:
        terms = policy.terms(problem.loss, request.confidence, options.cap, request.baseline)
    models = {name: folds for name, (folds, _) in fits.items()}
    costs: dict[str, Floats] = {}
    findings = None
    if terms or models:
        scoring = Scoring(policy, problem.loss, terms, draw, reader, models)
        costs, findings = parts.gather(scoring, "scoring")
    certificate, biased = None, False
    if found.glance is not None:
        glance = Cases.read(
            found.glance.table, problem.target, problem.loss, request.baseline, True
        )
        biased = labels_follow_actions(glance)
    if terms and findings:
        certificate = terms.conclude(findings, biased)
    insights = gather(plan, policy.predictor, shipped, policy.yardstick.constant, None)
    return replace(
        policy,
        ledger=ledger,
        certificate=certificate,
        leaderboard=rescored(policy.leaderboard, costs, found.learned, len(problem)),
        insights=replace(insights, comparison=None) if insights and biased else insights,
    )
