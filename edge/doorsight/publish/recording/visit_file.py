"""The file that holds one recorded visit. docs/learning.md describes the format."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from doorsight.errors import DoorsightError
from doorsight.events import Verdict

FORMAT_VERSION = 1
WRITERS = 32
"""Threads for writing many visits. Each write waits for the disk, which can flush many at once."""
FILE_NAME = re.compile(r"[0-9]{8}T[0-9]{6}Z-[0-9a-f]{32}\.visit")
DOOR = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Crop(msgspec.Struct, frozen=True):
    jpeg: bytes
    """The aligned portrait."""
    quality: float
    label: str | None = None
    """Part of format 1, where version 0.1 put the RBF's label. It is no longer set."""
    features: bytes = b""
    """Whitened, as little-endian half floats. Empty for a face too poor to have been matched."""


class Nearness(msgspec.Struct, frozen=True):
    name: str
    score: float


class RecordedVisit(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT_VERSION
    visit: str
    door: str
    time: str
    seen_s: float
    box: tuple[int, int, int, int]
    verdict: Verdict
    name: str | None
    reason: str | None
    nearest: list[Nearness]
    nearest_probability: float
    """That the visitor is the first of `nearest`."""
    measured_by: str
    """Visits that agree in this have features of one kind."""
    crops: list[Crop]
    """The best first."""

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)


class _Versioned(msgspec.Struct):
    format: int


def read_visit(path: Path) -> RecordedVisit:
    try:
        data = path.read_bytes()
        if (version := msgspec.msgpack.decode(data, type=_Versioned).format) > FORMAT_VERSION:
            newer = f"format {version}, and this Doorsight reads up to {FORMAT_VERSION}"
            raise DoorsightError(f"{path} has the newer {newer}; upgrade Doorsight here")
        return msgspec.msgpack.decode(data, type=RecordedVisit)
    except OSError as error:
        raise DoorsightError(f"cannot read {path}: {error.strerror}; check its permissions") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DoorsightError(f"{path} is damaged ({error}); delete it") from error


def visit_files(folder: Path) -> Iterator[Path]:
    """The visits of one door's folder, or of a folder of those."""
    if not folder.is_dir():
        raise DoorsightError(f"there is no folder {folder}; name the one that holds the recorded visits")
    for pattern in ("*.visit", "*/*.visit"):
        yield from sorted(path for path in folder.glob(pattern) if FILE_NAME.fullmatch(path.name))
