from minrisk.cli.options import Json, Model, Report, check_output
from minrisk.cli.output import note, notes
from minrisk.cli.summary import print_policy


def show(model: Model, /, *, report: Report = None, json: Json = False) -> None:
    """Show a saved model's leaderboard and certificate."""
    check_output(report, model)
    import minrisk

    policy = minrisk.load(model)
    notes(policy.notes)
    print_policy(policy, json)
    if report is not None:
        minrisk.report.write_page(policy, report)
        note(f"Wrote {report}")
