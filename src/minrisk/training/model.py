"""A trained model, with what its certificates need."""

from dataclasses import dataclass, field

from minrisk.losses import Loss
from minrisk.tables import Encoder
from minrisk.training.column_rule import ColumnRule
from minrisk.training.effects import Effects
from minrisk.training.imputing import Imputer
from minrisk.training.loss_range import LossRange, ResidualSummary, range_over_classes
from minrisk.training.predictor import Rule, Stack
from minrisk.training.scopes import Amounts


@dataclass(frozen=True, eq=False)
class Model:
    """A predictor, with what its fitting rows showed that a certificate needs fixed in advance.

    `heaviest` is the greatest weight of a fitted group, and `heaviest_within` of a row within one.
    `class_shares` are the true ones. `amounts` give the scopes, and `rule` is a rival. A
    model of a log has its actions' `effects`.
    """

    encoder: Encoder
    predictor: Stack | Rule
    loss_range: LossRange
    residuals: ResidualSummary | None
    heaviest: float
    heaviest_within: float
    mean_weight: float
    class_shares: tuple[float, ...] = ()
    amounts: Amounts = field(default_factory=dict)
    amount_tails: dict[str, float] = field(default_factory=dict)
    rule: ColumnRule | None = None
    imputer: Imputer | None = None
    effects: Effects | None = None

    @property
    def transfers(self) -> bool:
        return any(member.related for member in self.predictor.members.values())

    def range_of(self, loss: Loss) -> LossRange:
        """The range of a loss that it was not fitted with."""
        if self.residuals is not None:
            return self.residuals.loss_range(loss, self.encoder.ranges, self.amount_tails)
        return range_over_classes(
            loss, self.predictor.target.classes, self.encoder.ranges, self.amount_tails
        )
