"""The pinned networks and the background statistics."""
