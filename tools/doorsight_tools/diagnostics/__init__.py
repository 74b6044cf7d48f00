"""Checks and timings of an installation."""
