"""The result types, and the functions that store and load them."""
