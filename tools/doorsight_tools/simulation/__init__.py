"""Rendered doorways."""
