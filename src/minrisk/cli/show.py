from minrisk.cli.bandit import print_bandit
from minrisk.cli.destinations import check_report
from minrisk.cli.options import Json, Model, Report
from minrisk.cli.output import note, notes
from minrisk.cli.showing import BRIEFLY, Showing
from minrisk.cli.structure import print_structure
from minrisk.cli.summary import print_policy


def show(
    model: Model, /, *, report: Report = None, json: Json = False, showing: Showing = BRIEFLY
) -> None:
    """Show how a saved model decides and what that costs, or its clusters, loadings or arms."""
    check_report(report, model)
    import minrisk
    from minrisk.files import as_fitted, load, load_fitted
    from minrisk.policy.policy import as_policy

    policy = (
        load(model) if report is None else as_policy(load_fitted(model, "--report"), "--report")
    )
    if not isinstance(policy, minrisk.Policy):
        if isinstance(policy, minrisk.sequential.Bandit):
            return print_bandit(policy, json)
        return print_structure(as_fitted(policy, model, "show"), json, showing.verbose)
    notes(policy.notes)
    print_policy(policy, json, showing)
    if report is not None:
        minrisk.report.write_page(policy, report, unit=showing.unit, per=showing.per)
        note(f"Wrote {report}")
