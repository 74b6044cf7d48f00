"""Measures accuracy: the two papers' protocols, and a household's own photographs."""
