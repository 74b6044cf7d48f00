"""Keeps a few face crops and the verdict of each visit, for review."""

import contextlib
import errno
import logging
import math
import os
import queue
import shutil
import stat
import threading
import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

from doorsight.arrays import Image
from doorsight.files import write_atomically
from doorsight.gallery import Person
from doorsight.recorded_visit import FILE_NAME, NEVER_TO_NAME, Crop, Nearness, RecordedVisit
from doorsight.settings import Settings
from doorsight.trail import Trail
from doorsight.vision import crops

log = logging.getLogger(__name__)

JPEG_QUALITY, NEAREST_PEOPLE = 95, 3
MOST_WAITING, CLOSE_TIMEOUT_S = 64, 5
SWEEP_PAUSE_S = 600
BLOCK_BYTES = 4096
SPARE_BYTES = 32_000_000
"""Left free on the disk, so that a new gallery still fits."""


class VisitRecorder:
    """Writes from a thread of its own, so that a slow, full or missing disk costs recordings and nothing else."""

    def __init__(self, settings: Settings) -> None:
        self._door = settings.door
        self._store = _Store(Path(settings.visits_dir), settings.visits_max_mb * 1e6, settings.visits_max_days * 86400)
        self._people: Sequence[Person] = ()
        self._measured_by = ""
        self._failing = False
        self._waiting: queue.SimpleQueue[RecordedVisit | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def record(self, trail: Trail) -> None:
        if trail.people is not self._people:  # another gallery, whose features may be of another kind
            self._people, self._measured_by = trail.people, uuid.uuid4().hex
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(_recording(trail, self._door, self._measured_by))
        else:
            self._complain("the disk does not keep up")

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(CLOSE_TIMEOUT_S)

    def _work(self) -> None:
        while True:
            try:
                pause_s = self._store.sweep_if_due()
            except OSError as error:
                self._complain(error.strerror)
                pause_s = SWEEP_PAUSE_S
            try:
                if (visit := self._waiting.get(timeout=pause_s)) is None:
                    return
                self._store.add(visit)
            except queue.Empty:
                continue
            except OSError as error:
                self._complain(error.strerror)
            else:
                if self._failing:
                    log.info("recording visits again")
                self._failing = False

    def _complain(self, cause: str | None) -> None:
        if not self._failing:
            log.warning("cannot record visits in %s (%s); check visits_dir and its disk", self._store.folder, cause)
        self._failing = True


class _Store:
    """A folder that stays within its caps. It deletes no file but its own."""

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


def _recording(trail: Trail, door: str, measured_by: str) -> RecordedVisit:
    visit, match = trail.visit, trail.visit.match
    labels = dict(enumerate([*(person.name for person in trail.people), NEVER_TO_NAME]))
    kept = [
        Crop(
            _jpeg(portrait),
            float(view.quality),
            None if view.label is None else labels[view.label],
            view.features.astype("<f2").tobytes(),
        )
        for view, portrait in trail.portraits.items()
    ]
    if not kept:
        quality, (*_, best) = trail.best
        kept = [Crop(_jpeg(crops.portrait(best.patch, best.face.landmarks)), float(quality))]
    scores = match.scores if match else np.empty(0)
    verdict = visit.verdict or "unsure"
    return RecordedVisit(
        visit=visit.id,
        door=door,
        time=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        seen_s=round(float(visit.seen_s), 3),
        box=visit.box.rounded(),
        verdict=verdict,
        name=visit.person.name if visit.person else None,
        reason=trail.shortcoming() if verdict == "unsure" else None,
        nearest=[Nearness(labels[index], float(scores[index])) for index in np.argsort(-scores)[:NEAREST_PEOPLE]],
        nearest_probability=match.confidence if match else 0,
        measured_by=measured_by,
        crops=kept,
    )


def _jpeg(portrait: Image) -> bytes:
    return cv2.imencode(".jpg", portrait, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
