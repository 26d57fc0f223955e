"""Where a model's loss comes from: bias, variance and noise."""

from minrisk.diagnosis.coin import CoinRisk, coin_risk
from minrisk.diagnosis.simulation import Decomposition, bias_variance
from minrisk.diagnosis.table import diagnose
from minrisk.diagnosis.verdict import Diagnosis

__all__ = ["CoinRisk", "Decomposition", "Diagnosis", "bias_variance", "coin_risk", "diagnose"]
