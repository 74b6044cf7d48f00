"""Remembers the features found in each file, by its content. It holds no pictures."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from doorsight.base.packing import pack, unpack
from doorsight.vision.engine import EngineParts
from doorsight_tools.gallery.enrolment.finding import PORTRAIT_SUFFIX, Findings, door_quality
from doorsight_tools.gallery.enrolment.media import is_video

REVISION = 2
"""Raise this when the same file would give other findings."""


def cache_folder(people: Path) -> Path:
    """Each people folder has its own, so that a build can delete whatever no longer belongs to any file."""
    root = Path(os.environ.get("DOORSIGHT_CACHE") or user_cache_path("doorsight"))
    return root / hashlib.sha256(os.fsencode(people.resolve())).hexdigest()[:16]


def content_key(path: Path) -> str:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    portrait = f"p{round(100 * (door_quality(path) or 0))}" * path.name.endswith(PORTRAIT_SUFFIX)
    return digest + ("v" if is_video(path) else portrait)


def clear(people: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(cache_folder(people))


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

    def put(self, key: str, findings: Findings) -> None:
        with contextlib.suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            (self._folder / (key + self._suffix)).write_bytes(pack(findings))

    def keep_only(self, keys: Collection[str]) -> None:
        with contextlib.suppress(OSError):
            for entry in self._folder.iterdir():
                if entry.name.partition(".")[0] not in keys:
                    entry.unlink()
