"""One pass over some work: map it, on threads or on a Dask cluster, and merge the results."""

from minrisk.passes import deadline
from minrisk.passes.cluster import connected
from minrisk.passes.mapping import Progress, each, merge, merge_all, thread_pool
from minrisk.passes.memory import release_memory
from minrisk.passes.quota import cores
from minrisk.passes.steps import running_steps, step
from minrisk.passes.threads import check_fork, one_thread, shared_limit

__all__ = [
    "Progress",
    "check_fork",
    "connected",
    "cores",
    "deadline",
    "each",
    "merge",
    "merge_all",
    "one_thread",
    "release_memory",
    "running_steps",
    "shared_limit",
    "step",
    "thread_pool",
]
