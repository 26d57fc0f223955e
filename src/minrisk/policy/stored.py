"""Every type that a model file may hold, under the name that it has there.

These names, and each type's attributes, are the file format. To change either, raise
`storage.FORMAT_VERSION` and migrate the older files as they load.
"""

from minrisk import losses, models, statistics, tables
from minrisk.losses.custom import Tabulated
from minrisk.models.classification.design import Design
from minrisk.models.classification.naive_bayes import ColumnStatistics
from minrisk.models.nonlinear import calibration, errors, matern, spread, trees
from minrisk.models.regression.neighbors import StoredRows
from minrisk.policy import insights, layout, target
from minrisk.policy.certificates import certificate, yardstick
from minrisk.policy.large.draw import Draw
from minrisk.policy.large.ledger import LargeLedger
from minrisk.policy.large.prints import Kept, Printer
from minrisk.policy.learning import blend, leaderboard, members, predictor, related
from minrisk.policy.ledgers import ledger, record, sketch
from minrisk.policy.ledgers.resaved import Resaved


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
    types += [related.Related, sketch.Sketch, Resaved, Tabulated]
    types += [record.Ledgers, LargeLedger, Kept, Printer, Draw]
    types += [yardstick.Experience, yardstick.Yardstick]
    types += [insights.Bins, insights.Comparison, insights.Coverage, insights.Crosstab]
    types += [insights.Importance, insights.Insights, insights.Sensitivity]
    return {kind.__name__: kind for kind in types}
