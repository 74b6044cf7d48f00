"""The live view: each door's health and current frames, on a private Unix socket. Nothing of it is stored."""
