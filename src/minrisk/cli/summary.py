"""A policy and its certificate, as `fit`, `show` and `certify` print them."""

from typing import TYPE_CHECKING, Any

from minrisk.cli.output import note, print_json, print_table, say
from minrisk.cli.showing import Showing, print_answer
from minrisk.errors import listing
from minrisk.words import counted

if TYPE_CHECKING:
    from minrisk.policy import Certificate, Policy


def certificate_json(certificate: "Certificate") -> dict[str, Any]:
    return certificate.to_dict() | {"text": str(certificate)}


def print_certificate(certificate: "Certificate", verbose: bool) -> None:
    """What follows its answer: any segments, or else all of its details."""
    if not verbose:
        if segments := certificate.segment_sentences():
            say("", segments[0])
            say(*segments[1:], indent="  ")
        return
    say("", "Certificate" if certificate.guarantee else certificate.method.capitalize())
    say(*certificate.sentences(), indent="  ")


def note_saved(output: str | None) -> None:
    from minrisk.files import private_path

    note("The model was not saved; -o MODEL saves it." if output is None else f"Saved {output}")
    if output is not None and private_path(output).is_file():
        note(f"Keep {private_path(output)} for `minrisk certify`. It is as private as the rows.")


def print_policy(policy: "Policy", json: bool, showing: Showing) -> None:
    loss, certificate = policy.loss, policy.certificate
    if json:
        print_json(
            {
                "target": policy.target.name,
                "task": policy.task,
                "classes": policy.target.classes,
                "loss": loss and str(loss),
                "costs": loss and loss.to_dict(),
                "rows": policy.rows,
                "fitted_rows": policy.fitted_rows,
                "columns": policy.columns,
                "leaderboard": policy.leaderboard.entries,
                "shipped": policy.leaderboard.shipped,
                "holds_rows": policy.holds_rows,
                "certificate": certificate and certificate_json(certificate),
                "why_no_certificate": policy.why_no_certificate,
                "notes": policy.notes,
                "answer": policy.answer(showing.unit, showing.per).parts,
            }
        )
        return
    print_answer(policy.answer(showing.unit, showing.per))
    if showing.verbose:
        _print_models(policy)
    if certificate:
        print_certificate(certificate, showing.verbose)


def _print_models(policy: "Policy") -> None:
    loss, gains = policy.loss, policy.shows_gains
    classes = f" ({listing(policy.target.classes)})" if policy.target.classes else ""
    say(
        "",
        f"Target {listing([policy.target.name])}: {policy.task}{classes}. "
        f"Loss: {loss or 'a function, which the file does not hold'}.",
        f"Fitted on {policy.fitted_rows:,} of {counted(policy.rows, 'row')}, with "
        f"{counted(len(policy.encoder.inputs), 'input column')}.",
    )
    say()
    say(f"Leaderboard: the {'gain' if gains else 'cost'} per row in cross-validation")
    print_table(*policy.leaderboard.rows(gains))
    say(f"Decisions come from: {policy.leaderboard.shipped.name}.", indent="  ")
    if why := policy.leaderboard.why_stack:
        say(why, indent="  ")
