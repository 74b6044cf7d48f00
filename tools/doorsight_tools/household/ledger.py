"""Remembers where a household's faces were written, so that `forget` finds each place. It holds no face."""

import contextlib
import hashlib
import os
import time
from pathlib import Path
from typing import Literal

import click
import msgspec

from doorsight.base.files import write_atomically

Kind = Literal["gallery", "sheet", "report", "visits", "host"]


class Resident(msgspec.Struct, frozen=True):
    name: str
    id: str
    files: list[str] = []
    """Short hashes of a few, by which their folder is known after it has been renamed or moved."""
    since_s: float = 0
    """The Unix time at which they came into the gallery, if that is known."""
    merged_ids: list[str] = []


class Record(msgspec.Struct, frozen=True):
    kind: Kind
    place: str
    """An absolute path, or a host's name."""
    source: str
    """The people folder or, for a host, the gallery that was pushed or the folder that was pulled into."""
    residents: list[Resident] = []
    signature: str = ""
    checksum: str = ""
    """Of a gallery: the people folder's signature when it was built, and its own checksum."""
    host: dict[str, str | bool] = {}
    doors: set[str] = set()
    """Of a host that was pulled from: the doors' folders that its visits went into."""
    at_s: float = msgspec.field(default_factory=time.time)


def place_of(path: Path) -> str:
    """As text that JSON can hold, whatever bytes the path has."""
    return os.fsencode(os.path.realpath(path)).decode("latin-1")


def path_of(place: str) -> Path:
    return Path(os.fsdecode(place.encode("latin-1")))


def note(record: Record) -> None:
    """A home folder that cannot be written stops no command."""
    with contextlib.suppress(OSError):
        _folder().mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(_file(record), msgspec.json.encode(record))


def records(*kinds: Kind) -> list[Record]:
    """The newest first."""
    found = []
    for path in (path for kind in kinds for path in _folder().glob(f"{kind}-*.json")):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            found.append(msgspec.json.decode(path.read_bytes(), type=Record))
    return sorted(found, key=lambda record: -record.at_s)


def _folder() -> Path:
    return Path(os.environ.get("DOORSIGHT_CACHE") or click.get_app_dir("doorsight"), "written")


def _file(record: Record) -> Path:
    key = [record.place, record.source] if record.kind == "host" else [record.place]
    return _folder() / f"{record.kind}-{hashlib.sha256(msgspec.json.encode(key)).hexdigest()[:16]}.json"
