"""The Bose-Hubbard model: its couplings, default cutoff and mean field."""

from bhnqs.model.bose_hubbard import BoseHubbard
from bhnqs.model.mean_field import MeanField

__all__ = ["BoseHubbard", "MeanField"]
