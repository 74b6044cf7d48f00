"""Remembers the features found in each file, by its content. It holds no pictures."""

import contextlib
import hashlib
import os
from collections.abc import Collection
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from doorsight.base.packing import pack, unpack
from doorsight.vision.engine import EngineParts
from doorsight_tools.gallery.enrolment.finding import PORTRAIT_SUFFIX, Findings, door_quality
from doorsight_tools.gallery.enrolment.media import is_video

REVISION = 4
"""Raise this when the same file would give other findings."""


def cache_folder(people: Path) -> Path:
    """Each people folder has its own, so that a build can delete whatever no longer belongs to any file."""
    root = Path(os.environ.get("DOORSIGHT_CACHE") or user_cache_path("doorsight"))
    return root / hashlib.sha256(os.fsencode(people.resolve())).hexdigest()[:16]


def content_key(path: Path) -> str:
    status = path.stat()
    portrait = f"p{round(100 * (door_quality(path) or 0))}" * path.name.endswith(PORTRAIT_SUFFIX)
    digest = _digest(str(path), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest + ("v" if is_video(path) else portrait)


@lru_cache(maxsize=100_000)
def _digest(path: str, _stamp: tuple[int, ...]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def purge(people: Path, keys: Collection[str]) -> None:
    """Leave only these files' features in any cache. Another folder's may be this one's, from before it moved."""
    for folder in cache_folder(people).parent.glob("[0-9a-f]" * 16):
        for entry in folder.glob("[0-9a-f]" * 64 + "*"):
            if entry.name.partition(".")[0] not in keys:
                entry.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            folder.rmdir()


class FindingsCache:
    """A cache that cannot be read or written only makes a build slower."""

    def __init__(self, people: Path, parts: EngineParts) -> None:
        self._folder = cache_folder(people)
        self._suffix = f".{version('doorsight')}-{REVISION}-{parts.fingerprint():08x}"

    def get(self, key: str) -> Findings | None:
        try:
            return unpack((self._folder / (key + self._suffix)).read_bytes(), Findings)
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def put(self, key: str, findings: Findings, source: Path) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            (self._folder / (key + self._suffix)).write_bytes(pack(findings))
            if not source.exists():  # its person was forgotten while it was being read
                (self._folder / (key + self._suffix)).unlink()

    def keep_only(self, keys: Collection[str]) -> None:
        with contextlib.suppress(OSError):
            for entry in self._folder.iterdir():
                if entry.name.partition(".")[0] not in keys:
                    entry.unlink(missing_ok=True)
