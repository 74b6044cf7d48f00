"""From observations to events."""
