"""A policy and its certificate, as `fit`, `show` and `certify` print them."""

from typing import TYPE_CHECKING, Any

from minrisk.cli.output import note, print_json, print_table, say
from minrisk.errors import listing
from minrisk.words import counted

if TYPE_CHECKING:
    from minrisk.policy import Certificate, Policy


def certificate_json(certificate: "Certificate") -> dict[str, Any]:
    return certificate.to_dict() | {"text": str(certificate)}


def print_certificate(certificate: "Certificate") -> None:
    say("Certificate" if certificate.guarantee else certificate.method.capitalize())
    say(*certificate.sentences(), indent="  ")


def note_saved(output: str | None) -> None:
    from minrisk.files import private_path

    note("The model was not saved; -o MODEL saves it." if output is None else f"Saved {output}")
    if output is not None and private_path(output).is_file():
        note(f"Keep {private_path(output)} for `minrisk certify`. It is as private as the rows.")


def print_policy(policy: "Policy", json: bool) -> None:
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
            }
        )
        return
    classes = f" ({listing(policy.target.classes)})" if policy.target.classes else ""
    say(
        f"Target {listing([policy.target.name])}: {policy.task}{classes}. "
        f"Loss: {loss or 'a function, which the file does not hold'}.",
        f"Fitted on {policy.fitted_rows:,} of {counted(policy.rows, 'row')}, with "
        f"{counted(len(policy.encoder.inputs), 'input column')}.",
    )
    say()
    say("Leaderboard: the cost per row in cross-validation")
    print_table(*policy.leaderboard.rows())
    say(f"Decisions come from: {policy.leaderboard.shipped.name}.", indent="  ")
    if why := policy.leaderboard.why_stack:
        say(why, indent="  ")
    if policy.holds_rows:
        say("This model holds training rows, and so does its file.", indent="  ")
    say()
    if certificate:
        print_certificate(certificate)
    else:
        say(f"No certificate: {policy.why_no_certificate}.", *policy.caveats)
