"""Solves random models with default settings, and counts the wrong results by kind."""
