"""The computations that several commands share: measurement, exact comparison, sector search."""
