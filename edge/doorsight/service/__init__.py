"""The daemon: its command line, its frame loop, its health and its ties to systemd."""
