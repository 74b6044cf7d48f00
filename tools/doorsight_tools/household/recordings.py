"""What the household needs to know of recorded visits, with the base install alone."""

import contextlib
import os
from datetime import datetime
from pathlib import Path

from doorsight.errors import DoorsightError
from doorsight.publish.recording.visit_file import RecordedVisit, read_visit


def read_dated(path: Path) -> tuple[RecordedVisit, float]:
    """With the Unix time of its last sight."""
    visit = read_visit(path)
    try:
        return visit, datetime.fromisoformat(visit.time).timestamp()
    except ValueError as error:
        raise DoorsightError(f"{path} is damaged (its time is not one); delete it") from error


def folder_stamps(folder: Path) -> dict[str, int]:
    """When it, and each folder in it, last gained or lost a file: a cheap way to notice a change."""
    stamps = {}
    with contextlib.suppress(FileNotFoundError):
        stamps[str(folder)] = folder.stat().st_mtime_ns
        for entry in os.scandir(folder):
            if entry.is_dir():
                stamps[entry.path] = entry.stat().st_mtime_ns
    return stamps
