"""Measures, groups and judges recorded visits."""
