"""Which distribution a column follows."""

from minrisk.models.density.candidates import Candidate
from minrisk.models.density.ranking import Ranking, rank_distributions

__all__ = ["Candidate", "Ranking", "rank_distributions"]
