"""Turns a face's pixels into vectors."""
