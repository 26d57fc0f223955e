"""Every type that a model file may hold, under the name that it has there.

These names, and each type's attributes, are the file format. To change either, raise
`storage.FORMAT_VERSION` and migrate the older files as they load.
"""

import os
from pathlib import Path

from minrisk import losses, models, statistics, tables
from minrisk.errors import InputError
from minrisk.losses.custom import Tabulated
from minrisk.models.classification.design import Design
from minrisk.models.classification.naive_bayes import ColumnStatistics
from minrisk.models.nonlinear import calibration, errors, matern, spread, trees
from minrisk.models.regression.neighbors import StoredRows
from minrisk.policy import (
    blend,
    certificate,
    insights,
    layout,
    leaderboard,
    ledger,
    members,
    predictor,
    record,
    related,
    sketch,
    target,
    yardstick,
)
from minrisk.policy.large.draw import Draw
from minrisk.policy.large.ledger import LargeLedger
from minrisk.policy.large.prints import Kept, Printer


def stored_types() -> dict[str, type]:
    types = [getattr(models, name) for name in models.__all__]
    types += [getattr(statistics, name) for name in statistics.__all__]
    types += [losses.Absolute, losses.CostMatrix, losses.Squared, losses.UnderOver, losses.ZeroOne]
    types += [tables.Column, tables.Encoder, tables.Feature, Design, ColumnStatistics, StoredRows]
    types += [calibration.Calibration, errors.CountErrors, errors.Shape, matern.Features]
    types += [
        spread.Spread,
        trees.Trees,
        blend.Blend,
        members.Member,
        predictor.Rule,
        predictor.Stack,
    ]
    types += [certificate.Certificate, certificate.Groups, certificate.Saving, layout.Layout]
    types += [leaderboard.Entry, leaderboard.Leaderboard, ledger.Ledger, target.Target]
    types += [related.Related, sketch.Sketch, Tabulated]
    types += [record.Ledgers, LargeLedger, Kept, Printer, Draw]
    types += [yardstick.Experience, yardstick.Yardstick]
    types += [insights.Bins, insights.Comparison, insights.Coverage, insights.Crosstab]
    types += [insights.Importance, insights.Insights, insights.Sensitivity]
    return {kind.__name__: kind for kind in types}


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """A model may replace a model, even a damaged one, but not a table or any other file."""
    file = Path(path)
    if file.is_file() and file.resolve().suffix != ".minrisk":
        with file.open("rb") as stream:
            start = stream.read(64)
        if start and not (start.startswith(b"PK") and b"header.json" in start):
            raise InputError(
                f"{os.fspath(path)!r} exists and is not a model file, so it is not replaced; "
                "choose another name, such as one that ends in .minrisk"
            )
