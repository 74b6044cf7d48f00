"""Recorded visits: the file format, and the recorder that writes them."""
