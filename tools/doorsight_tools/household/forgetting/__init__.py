"""Removes one person from everything that Doorsight keeps."""
