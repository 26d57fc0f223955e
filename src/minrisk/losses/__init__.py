"""What mistakes cost, and the action with the least expected cost under any distribution."""

from minrisk.losses.base import Decision, Loss, Rows
from minrisk.losses.custom import Custom
from minrisk.losses.matrix import CostMatrix
from minrisk.losses.spec import LossLike, as_loss
from minrisk.losses.standard import Absolute, Squared, UnderOver, ZeroOne

__all__ = [
    "Absolute",
    "CostMatrix",
    "Custom",
    "Decision",
    "Loss",
    "LossLike",
    "Rows",
    "Squared",
    "UnderOver",
    "ZeroOne",
    "as_loss",
]
