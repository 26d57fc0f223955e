"""The best policy in a known process, and the exact value of any other."""

from functools import partial
from numbers import Real

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing, no_such
from minrisk.sequential.mdp import solvers
from minrisk.sequential.mdp.model import Model
from minrisk.sequential.mdp.policy import Discount, TabularPolicy, no_action

_METHODS = ("policy-iteration", "value-iteration")


def plan(
    model: Model, discount: Discount = 0.99, *, method: str = "policy-iteration"
) -> TabularPolicy:
    """The policy that is best from every state. `discount="average"` seeks reward per step.

    Both "policy-iteration" and "value-iteration" solve periodic chains. Only the first solves a
    model whose best average reward differs between states.
    """
    if method not in _METHODS:
        raise no_such("planning method", method, _METHODS)
    discount = checked_discount(discount)
    process, evaluator, offset = _problem(model, discount)
    if method == "policy-iteration":
        choices = solvers.policy_iteration(process, evaluator)
    else:
        choices = solvers.value_iteration(process, 1 if discount == "average" else discount)
    evaluation = evaluator(choices)
    if discount != "average":  # both methods then settle ties alike
        choices = solvers.near_best(evaluation.q).argmax(axis=1)
    values = evaluation.values + offset
    value = None if model.start is None else float(model.start @ values)
    return TabularPolicy(model.states, model.actions, choices, values, value, discount)


def evaluate(model: Model, policy: TabularPolicy, discount: Discount | None = None) -> float:
    """The policy's exact value from the model's start; by default under its own discount."""
    discount = checked_discount(policy.discount if discount is None else discount)
    process, evaluator, offset = _problem(model, discount)
    if model.start is None:
        raise InputError("a policy's value depends on where it begins, so give the model `start`")
    wanted = policy.among(model.states, model.actions)
    usable = (wanted >= 0) & model.allowed[np.arange(len(wanted)), wanted]
    choices = np.where(usable, wanted, model.allowed.argmax(axis=1))
    chain = process.chain(choices)[0].tocoo()
    graph = csr_matrix((chain.data, chain.coords), chain.shape)  # older SciPy needs 32-bit indices
    steps = dijkstra(graph, indices=np.flatnonzero(model.start), min_only=True)
    reached = np.isfinite(steps)
    if (lacking := reached & (wanted < 0)).any():
        raise no_action(model.states_at(lacking))
    if (barred := reached & ~usable).any():
        raise InputError(
            f"the policy's action is not allowed in {listing(model.states_at(barred))}"
        )
    return float(model.start @ evaluator(choices).values + offset)


def gaps(model: Model, discount: Discount) -> Floats:
    """v*(s) - q*(s, a): what each action gives up, if all later ones are the best."""
    process, evaluator, _ = _problem(model, discount)
    q = evaluator(solvers.policy_iteration(process, evaluator)).q
    return q.max(axis=1, keepdims=True) - q


def checked_discount(discount: object) -> Discount:
    if isinstance(discount, str) and discount == "average":
        return "average"
    if not (isinstance(discount, Real) and 0 <= float(discount) < 1):
        raise InputError(
            f"discount must be at least 0 and below 1, or 'average', not {listing([discount])}"
        )
    return float(discount)


def _problem(model: Model, discount: Discount) -> tuple[Model, solvers.Evaluator, float]:
    """The process to solve, how to value a policy in it, and what to add to those values."""
    if not isinstance(model, Model):
        raise InputError(f"this needs a Model, not a {type(model).__name__}; see Model.from_env")
    if discount == "average":
        process, origin = model.restarting().centred()
        return process, partial(solvers.average, process), origin
    process, origin = model.centred()
    return process, partial(solvers.discounted, process, discount), origin / (1 - discount)
