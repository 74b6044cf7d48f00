"""Fits the statistics of faces in general that are kept in models/."""
