"""Least-risk decisions from a table and its costs, with a finite-sample guarantee."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from minrisk.lazy import on_first_use

__version__ = "0.1.0"

if TYPE_CHECKING:
    from minrisk.errors import InputError, NotCertified
    from minrisk.estimators import DecisionClassifier, DecisionRegressor, scorer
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
    "DecisionClassifier",
    "DecisionRegressor",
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
    "scorer",
    "watch",
]

# Names and subpackages load on first use, so that the command line starts at once.
_find = on_first_use(
    __name__,
    {
        "errors": "InputError NotCertified",
        "estimators": "DecisionClassifier DecisionRegressor scorer",
        "forecasting": "forecast",
        "losses": "Absolute CostMatrix Custom Squared UnderOver ZeroOne",
        "policy": "Certificate Policy adopt audit fit load watch",
        "structure": "cluster reduce",
        "tables": "ReadOptions open_table read_table",
    },
)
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
    return import_module(f"minrisk.{name}") if name in _PACKAGES else _find(name)


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
