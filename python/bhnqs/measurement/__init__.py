"""Measures a state on new samples, with errors that account for autocorrelation."""

from bhnqs.measurement.measure import Measurement, measure_state

__all__ = ["Measurement", "measure_state"]
