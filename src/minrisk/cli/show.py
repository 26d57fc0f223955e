from minrisk.cli.options import Json, Model
from minrisk.cli.output import notes
from minrisk.cli.summary import print_policy


def show(model: Model, /, *, json: Json = False) -> None:
    """Show a saved model's leaderboard and certificate."""
    import minrisk

    policy = minrisk.load(model)
    notes(policy.notes)
    print_policy(policy, json)
