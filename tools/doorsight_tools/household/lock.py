"""The one lock under which a household's data changes, for commands and pages alike."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doorsight.errors import DoorsightError


class _Held(threading.local):
    def __init__(self) -> None:
        self.folders: set[Path] = set()


_held = _Held()


@contextmanager
def locked(people: Path) -> Iterator[None]:
    """Waits for other threads and processes. A thread may take it again, and a killed process lets go of it."""
    if not people.is_dir():
        raise DoorsightError(f"there is no folder {people}; name the people folder")
    if (folder := people.resolve()) in _held.folders:
        yield
        return
    with _exclusive(folder):
        _held.folders.add(folder)
        try:
            yield
        finally:
            _held.folders.remove(folder)


if sys.platform == "win32":

    @contextmanager
    def _exclusive(folder: Path) -> Iterator[None]:
        from filelock import FileLock

        with FileLock(Path(tempfile.gettempdir(), f"doorsight-{folder.stat().st_ino}.lock")):
            yield

else:
    import fcntl

    @contextmanager
    def _exclusive(folder: Path) -> Iterator[None]:
        """On the folder itself, which needs no right to write in it."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
