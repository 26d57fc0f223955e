"""Least-risk decisions from a table and its costs, with a finite-sample guarantee."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from minrisk.errors import InputError, NotCertified
    from minrisk.forecasting import forecast
    from minrisk.losses import Absolute, CostMatrix, Custom, Squared, UnderOver, ZeroOne
    from minrisk.policy import Certificate, Policy, adopt, audit, fit, load, watch
    from minrisk.structure import cluster, reduce
    from minrisk.tables import ReadOptions, open_table, read_table

__all__ = [
    "Absolute",
    "Certificate",
    "CostMatrix",
    "Custom",
    "InputError",
    "NotCertified",
    "Policy",
    "ReadOptions",
    "Squared",
    "UnderOver",
    "ZeroOne",
    "adopt",
    "audit",
    "cluster",
    "fit",
    "forecast",
    "load",
    "open_table",
    "read_table",
    "reduce",
    "watch",
]

# Names and subpackages load on first use, so that the command line starts at once.
_HOMES = ("errors", "losses", "tables", "policy", "structure", "forecasting")
_PACKAGES = (
    "bounds",
    "diagnosis",
    "distributions",
    "families",
    "forecasting",
    "losses",
    "models",
    "report",
    "selection",
    "sequential",
    "structure",
)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"minrisk.{name}")
    if name in __all__:
        homes = (import_module(f"minrisk.{home}") for home in _HOMES)
        return next(getattr(home, name) for home in homes if hasattr(home, name))
    raise AttributeError(f"module 'minrisk' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
