"""A household's people, visits and doors."""
