"""Notices cheaply that a folder of recorded visits has changed."""

import contextlib
import os
from pathlib import Path


def folder_stamps(folder: Path) -> dict[str, int]:
    """When it, and each folder in it, last gained or lost a file."""
    stamps = {}
    with contextlib.suppress(FileNotFoundError):
        stamps[str(folder)] = folder.stat().st_mtime_ns
        for entry in os.scandir(folder):
            if entry.is_dir():
                stamps[entry.path] = entry.stat().st_mtime_ns
    return stamps
