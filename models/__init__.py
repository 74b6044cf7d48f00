"""Data only: the manifest of the pinned networks, and the background statistics."""
