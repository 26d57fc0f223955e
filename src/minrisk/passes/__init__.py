"""One pass over some work: map it, on threads or on a Dask cluster, and merge the results."""

from minrisk.passes import deadline
from minrisk.passes.cluster import connected
from minrisk.passes.mapping import Progress, each, merge, merge_all
from minrisk.passes.memory import release_memory
from minrisk.passes.threads import check_fork, cores, one_thread, shared_limit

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
    "shared_limit",
]
