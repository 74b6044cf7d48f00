"""Builds a gallery from a people folder."""
