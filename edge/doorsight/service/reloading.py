"""Notices a replaced gallery file, and leaves word for `doorsight push` of whether it was taken."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from doorsight.base.files import write_atomically
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery, stored_checksum

log = logging.getLogger(__name__)

CHECK_PERIOD_S = 1


class GalleryFile:
    def __init__(self, path: str) -> None:
        self._path = Path(path).absolute()
        self._due_s = 0.0

    def load(self) -> Gallery:
        # Both are read first, so that a file that is replaced meanwhile is noticed, and not yet claimed.
        self._stamp, self._serving = self._read_stamp(), self._read_checksum()
        return Gallery.load(self._path)

    def offer_replacement(self, take: Callable[[Gallery], None]) -> None:
        """Cheap enough for every frame. A gallery that fails to load, or that `take` raises on, is refused."""
        if (now_s := time.monotonic()) < self._due_s:
            return
        self._due_s = now_s + CHECK_PERIOD_S
        if (stamp := self._read_stamp()) == self._stamp:
            return
        self._stamp, checksum = stamp, self._read_checksum()
        try:
            gallery = Gallery.load(self._path)
            if checksum != self._serving:
                take(gallery)
                log.info("swapped in the new gallery, of %d people", len(gallery.people))
        except DoorsightError as error:
            log.warning("keeping the old gallery: %s", error)
            self.report(checksum, str(error))
        else:
            self._serving = checksum
            self.report()

    def report(self, refused: str | None = None, error: str | None = None) -> None:
        if folder := os.environ.get("RUNTIME_DIRECTORY"):
            state = {"path": str(self._path), "serving": self._serving, "refused": refused, "error": error}
            try:
                write_atomically(Path(folder, "gallery.json"), msgspec.json.encode(state))
            except OSError as failure:
                log.warning("cannot write in %s (%s), so `doorsight push` gets no answer", folder, failure.strerror)

    def _read_stamp(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read_checksum(self) -> str | None:
        try:
            return stored_checksum(self._path)
        except (OSError, DoorsightError):
            return None
