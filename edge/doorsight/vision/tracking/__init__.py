"""Decides where to look, and follows faces from frame to frame."""
