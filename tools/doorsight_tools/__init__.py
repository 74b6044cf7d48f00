"""What runs on the laptop: building, evaluating and reviewing galleries."""
