"""From faces to the networks and Gaussians of a gallery."""
