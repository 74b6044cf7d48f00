"""A folder of recorded visits that stays within its caps, whatever the clock does."""

import contextlib
import errno
import math
import os
import shutil
import stat
import time
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from doorsight.base.files import write_atomically
from doorsight.publish.recording.visit_file import FILE_NAME, RecordedVisit

SWEEP_PAUSE_S = 600
BLOCK_BYTES = 4096
SPARE_BYTES = 32_000_000
"""Left free on the disk, so that a new gallery still fits."""
LEAP_S = 30 * 86400
"""A clock that finds even the newest visit this far past the age cap is not believed."""
SETTLING_S = 3600
"""A Pi starts with its clock behind, and has until then to set it."""
LEAP_FILE = ".clock-leap"


class _Stored(NamedTuple):
    written_s: float
    name: str
    size: int


class _Leap(msgspec.Struct, frozen=True):
    """A stretch of the clock that does not count toward the age of the visits before it."""

    from_s: float
    to_s: float


class VisitStore:
    """It deletes no file but its own."""

    def __init__(self, folder: Path, most_bytes: float, most_age_s: float) -> None:
        self.folder, self._most_bytes, self._most_age_s = folder, most_bytes, most_age_s
        self._sizes: dict[str, int] = {}
        """By file name, the oldest first."""
        self._due_s, self._started_s = -math.inf, time.monotonic()

    def add(self, visit: RecordedVisit) -> None:
        data = visit.encode()
        self.sweep_if_due()
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self._delete(self._beyond(self._most_bytes - _on_disk(len(data))))
        if shutil.disk_usage(self.folder).free < SPARE_BYTES:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        name = f"{datetime.fromisoformat(visit.time).astimezone(UTC):%Y%m%dT%H%M%SZ}-{visit.visit}.visit"
        write_atomically(self.folder / name, data)
        self._sizes[name] = _on_disk(len(data))
        self._due_s = min(self._due_s, time.monotonic() + self._most_age_s)

    def sweep_if_due(self) -> float:
        """Delete what is past the caps, and return the seconds until the next sweep."""
        if time.monotonic() >= self._due_s:
            self._make_folder()
            self._delete(self.past_the_caps())
        return max(0, self._due_s - time.monotonic())

    def past_the_caps(self) -> list[str]:
        """The names of the files to delete, with those that a power cut left half written."""
        now_s, settling_s = time.time(), min(SETTLING_S, self._most_age_s)
        pause_s, expired, self._sizes = min(SWEEP_PAUSE_S, settling_s), [], {}
        stored = self._list()
        if time.monotonic() - self._started_s >= settling_s:
            stored = [self._dated(each, now_s - settling_s) if each.written_s > now_s + 1 else each for each in stored]
        leap = self._leap([each.written_s for each in stored if FILE_NAME.fullmatch(each.name)], now_s)
        for written_s, name, size in sorted(stored):
            skipped_s = leap.to_s - leap.from_s if leap and written_s <= leap.from_s else 0
            left_s = written_s + skipped_s + self._most_age_s - now_s
            if left_s > 0 and FILE_NAME.fullmatch(name):
                self._sizes[name], pause_s = _on_disk(size), min(pause_s, left_s)
            else:
                expired.append(name)
        self._due_s = time.monotonic() + pause_s
        return expired + self._beyond(self._most_bytes)

    def _leap(self, written_s: Collection[float], now_s: float) -> _Leap | None:
        """Kept on disk, so that a second start with the same wrong clock does no more harm than the first."""
        path = self.folder / LEAP_FILE
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            leap = msgspec.json.decode(path.read_bytes(), type=_Leap)
            if 0 <= now_s - leap.to_s < self._most_age_s + LEAP_S and min(written_s, default=now_s) <= leap.from_s:
                return leap
            path.unlink()
        newest_s = max((each for each in written_s if each <= now_s + 1), default=now_s)
        if now_s - newest_s < self._most_age_s + LEAP_S:
            return None
        write_atomically(path, msgspec.json.encode(leap := _Leap(newest_s, now_s)))
        return leap

    def _dated(self, stored: _Stored, written_s: float) -> _Stored:
        with contextlib.suppress(FileNotFoundError):
            os.utime(self.folder / stored.name, (written_s, written_s))
        return stored._replace(written_s=written_s)

    def _list(self) -> list[_Stored]:
        found = []
        for entry in os.scandir(self.folder):
            if _is_own(entry.name) and entry.name != LEAP_FILE:
                with contextlib.suppress(FileNotFoundError):
                    found.append(_Stored(entry.stat().st_mtime, entry.name, entry.stat().st_size))
        return found

    def _beyond(self, most_bytes: float) -> list[str]:
        """The oldest, as many as must go for the rest to fit."""
        excess, names = sum(self._sizes.values()) - most_bytes, []
        for name, size in self._sizes.items():
            if excess <= 0:
                break
            names.append(name)
            excess -= size
        return names

    def _delete(self, names: Collection[str]) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)
            self._sizes.pop(name, None)

    def _make_folder(self) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        # A folder with anything else in it is the user's, and keeps its mode. Each file is private anyway.
        mode = self.folder.stat().st_mode
        if mode & 0o077 and not mode & stat.S_ISVTX and all(_is_own(path.name) for path in self.folder.iterdir()):
            self.folder.chmod(0o700)


def _is_own(name: str) -> bool:
    half_written = name.endswith(".part") and FILE_NAME.match(name, 1)
    return bool(half_written or FILE_NAME.fullmatch(name) or name == LEAP_FILE)


def _on_disk(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES
