"""What has followed each state and action, and the model and policy that it supports."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import listing
from minrisk.sequential.mdp.model import Model
from minrisk.sequential.mdp.planning import plan
from minrisk.sequential.mdp.policy import Discount, TabularPolicy
from minrisk.statistics import Moments
from minrisk.words import counted

ENOUGH = 10  # with fewer rows than this behind its action, a state is thinly covered


class Experience:
    """Counts of next states, and moments of rewards, for each pair s * actions + a.

    The last column of `counts` is termination. A truncated step is counted like any other:
    the process went on, and only the watching stopped.
    """

    def __init__(self, states: list[Any], actions: list[Any]) -> None:
        self.states, self.actions = states, actions
        self.shape = n, k = len(states), len(actions)
        self.counts = sparse.csr_array((n * k, n + 1))
        self.rewards = Moments(*np.zeros((3, n * k)))
        self.starts = np.zeros(n)
        self.low, self.high, self.terminates = np.inf, -np.inf, False

    def add(self, pairs: Ints, rewards: Floats, afters: Ints) -> None:
        size = self.counts.shape[0]
        self.counts += sparse.csr_array((np.ones(len(pairs)), (pairs, afters)), self.counts.shape)
        count, origin = np.bincount(pairs, minlength=size).astype(float), np.zeros(size)
        origin[pairs] = rewards  # measured from one of their own, rewards lose no digits
        mean = origin + np.bincount(pairs, rewards - origin[pairs], size) / np.maximum(count, 1)
        scatter = np.bincount(pairs, (rewards - mean[pairs]) ** 2, size).astype(float)
        self.rewards = self.rewards.merge(Moments(count, mean, scatter))
        self.low, self.high = min(self.low, rewards.min()), max(self.high, rewards.max())
        self.terminates |= bool(np.any(afters == len(self.states)))

    @property
    def rows(self) -> Ints:
        return self.rewards.count.astype(np.intp).reshape(self.shape)

    @property
    def start(self) -> Floats | None:
        return self.starts / self.starts.sum() if self.starts.any() else None

    @property
    def unexplored(self) -> Mask:
        """The states that were reached, but never acted in."""
        reached = self.counts.sum(axis=0)[:-1] + self.starts > 0
        return reached & ~self.rows.any(axis=1)

    def shares(self, trusted: Mask, ending: bool = False) -> Any:
        """The observed outcomes of trusted pairs. The others stay where they are, or end."""
        n, k = self.shape
        others = np.flatnonzero(~trusted)
        afters = np.full_like(others, n) if ending else others // k
        staying = sparse.csr_array((np.ones(len(others)), (others, afters)), self.counts.shape)
        weights = trusted / np.maximum(self.rewards.count, 1)
        return sparse.diags_array(weights) @ self.counts + staying

    def model(self, discount: Discount) -> Model:
        """The most likely process, in which only the actions that were tried are allowed.

        A state never acted in gets the worst future that the rewards seen allow: the lowest
        for ever, or an end at once if episodes do end and that is worse.
        """
        tried = self.rows > 0
        ending = self.terminates and self.low > 0 and discount != "average"
        rewards = np.where(tried, self.rewards.mean.reshape(self.shape), 0 if ending else self.low)
        return Model.from_outcomes(
            self.shares(tried.ravel(), ending),
            rewards,
            start=self.start,
            allowed=tried | ~tried.any(axis=1, keepdims=True),
            states=self.states,
            actions=self.actions,
        )

    def policy(
        self, discount: Discount, method: str = "policy-iteration", enough: int = ENOUGH
    ) -> TabularPolicy:
        return self.with_coverage(plan(self.model(discount), discount, method=method), enough)

    def with_coverage(self, policy: TabularPolicy, enough: int = ENOUGH) -> TabularPolicy:
        """The policy, less its choices in states never acted in, and with its weak spots named."""
        rows = self.rows
        known = rows.sum(axis=1) > 0
        behind = rows[np.arange(len(rows)), policy.choices]
        order = np.argsort(behind, kind="stable")
        few, unexplored = known & (behind < enough), self.unexplored
        remarks = {
            "reached but never acted in": unexplored,
            f"with fewer than {counted(enough, 'row')} behind the action chosen": few,
            "with an action never tried, and so never chosen": known & ~rows.all(axis=1),
        }
        return replace(
            policy,
            choices=np.where(known, policy.choices, -1),
            values=np.where(known, policy.values, np.nan),
            rows=rows,
            thin=tuple(self.states[s] for s in order if few[s] or unexplored[s]),
            notes=tuple(
                f"{counted(mask.sum(), 'state')} {remark}: "
                + listing(self.states[s] for s in order if mask[s])
                for remark, mask in remarks.items()
                if mask.any()
            ),
        )
