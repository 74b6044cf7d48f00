"""A folder of recorded visits that stays within its caps."""

import contextlib
import errno
import math
import os
import shutil
import stat
import time
from datetime import UTC, datetime
from pathlib import Path

from doorsight.base.files import write_atomically
from doorsight.publish.recording.visit_file import FILE_NAME, RecordedVisit

SWEEP_PAUSE_S = 600
BLOCK_BYTES = 4096
SPARE_BYTES = 32_000_000
"""Left free on the disk, so that a new gallery still fits."""


class VisitStore:
    """It deletes no file but its own."""

    def __init__(self, folder: Path, most_bytes: float, most_age_s: float) -> None:
        self.folder, self._most_bytes, self._most_age_s = folder, most_bytes, most_age_s
        self._sizes: dict[str, int] = {}
        """By file name, the oldest first."""
        self._due_s = -math.inf

    def add(self, visit: RecordedVisit) -> None:
        data = visit.encode()
        self._make_folder()
        self._shrink_to(self._most_bytes - _on_disk(len(data)))
        if shutil.disk_usage(self.folder).free < SPARE_BYTES:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        name = f"{datetime.fromisoformat(visit.time).astimezone(UTC):%Y%m%dT%H%M%SZ}-{visit.visit}.visit"
        write_atomically(self.folder / name, data)
        self._sizes[name] = _on_disk(len(data))
        self._due_s = min(self._due_s, time.monotonic() + self._most_age_s)

    def sweep_if_due(self) -> float:
        """Delete what is too old, and return the seconds until the next sweep."""
        if time.monotonic() >= self._due_s:
            self._make_folder()
            self._sizes, pause_s = {}, float(SWEEP_PAUSE_S)
            for written_s, name, size in sorted(self._list()):
                left_s = written_s + self._most_age_s - time.time()
                if left_s > 0 and FILE_NAME.fullmatch(name):
                    self._sizes[name], pause_s = _on_disk(size), min(pause_s, left_s)
                else:
                    (self.folder / name).unlink(missing_ok=True)
            self._shrink_to(self._most_bytes)
            self._due_s = time.monotonic() + pause_s
        return max(0, self._due_s - time.monotonic())

    def _list(self) -> list[tuple[float, str, int]]:
        """The time, name and size of each visit, and of each that a power cut left half written."""
        found = []
        for entry in os.scandir(self.folder):
            partial = entry.name.endswith(".part") and FILE_NAME.match(entry.name, 1)
            if partial or FILE_NAME.fullmatch(entry.name):
                with contextlib.suppress(FileNotFoundError):
                    found.append((entry.stat().st_mtime, entry.name, entry.stat().st_size))
        return found

    def _shrink_to(self, most_bytes: float) -> None:
        excess = sum(self._sizes.values()) - most_bytes
        while excess > 0 and self._sizes:
            oldest = next(iter(self._sizes))
            (self.folder / oldest).unlink(missing_ok=True)
            excess -= self._sizes.pop(oldest)

    def _make_folder(self) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        mode = self.folder.stat().st_mode
        # A folder that serves others too, such as /tmp or a home, keeps its mode. Each file is private anyway.
        if mode & 0o077 and not mode & stat.S_ISVTX and not any(path.is_dir() for path in self.folder.iterdir()):
            self.folder.chmod(0o700)


def _on_disk(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES
