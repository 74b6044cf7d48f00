"""Notices a replaced gallery file, and leaves word for `doorsight push` of whether it was taken."""

import logging
import os
import time
from pathlib import Path

import msgspec

from doorsight.base.files import write_atomically
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery, stored_checksum
from doorsight.gallery.loaded import LoadedGallery

log = logging.getLogger(__name__)

CHECK_PERIOD_S = 1


class GalleryFile:
    def __init__(self, path: str, doors: list[str]) -> None:
        self.path, self._doors, self._due_s = Path(path).absolute(), doors, 0.0
        # Both are read first, so that a file that is replaced meanwhile is noticed, and not yet claimed.
        self._stamp, self._checksum = self._read_stamp(), self._read_checksum()
        self.loaded = LoadedGallery(Gallery.load(self.path))
        self.serving = self._checksum
        self.refused: str | None = None
        self.error: str | None = None

    def reload_if_replaced(self) -> bool:
        """Whether `loaded` is new. If so, call `report` once every door has it."""
        if (now_s := time.monotonic()) < self._due_s:
            return False
        self._due_s = now_s + CHECK_PERIOD_S
        if (stamp := self._read_stamp()) == self._stamp:
            return False
        self._stamp, checksum = stamp, self._read_checksum()
        self.refused = self.error = None
        try:
            gallery = Gallery.load(self.path)
            if checksum != self.serving:
                self.loaded, self._checksum = LoadedGallery(gallery, self.loaded), checksum
                log.info("swapped in the new gallery, of %d people", len(gallery.people))
                return True
        except DoorsightError as error:
            log.warning("keeping the old gallery: %s", error)
            self.refused, self.error = checksum, str(error)
        self.report()
        return False

    def report(self) -> None:
        self.serving = self._checksum
        if folder := os.environ.get("RUNTIME_DIRECTORY"):
            state = {"path": str(self.path), "doors": self._doors, "serving": self.serving}
            try:
                data = msgspec.json.encode(state | {"refused": self.refused, "error": self.error})
                write_atomically(Path(folder, "gallery.json"), data)
            except OSError as failure:
                log.warning("cannot write in %s (%s), so `doorsight push` gets no answer", folder, failure.strerror)

    def _read_stamp(self) -> tuple[int, ...]:
        try:
            status = self.path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read_checksum(self) -> str | None:
        try:
            return stored_checksum(self.path)
        except (OSError, DoorsightError):
            return None
