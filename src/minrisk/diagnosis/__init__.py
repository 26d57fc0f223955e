"""Where a model's loss comes from: bias, variance and noise."""

from minrisk.diagnosis.coin import CoinRisk, coin_risk
from minrisk.diagnosis.simulation import Decomposition, bias_variance

__all__ = ["CoinRisk", "Decomposition", "bias_variance", "coin_risk"]
