"""The gallery file and its migrations."""
