"""The gallery file: all that the Pi needs, in one piece. docs/gallery.md describes the format."""

import hashlib
import struct
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import msgspec

from doorsight.base.files import Output
from doorsight.base.packing import pack, unpack
from doorsight.errors import DoorsightError
from doorsight.gallery import format1
from doorsight.gallery.person import Person
from doorsight.recognition.background import Background, Whitening
from doorsight.recognition.matcher import Templates
from doorsight.vision.engine import EngineParts

MAGIC, FORMAT_VERSION = b"DOORSIGHT\r\n\x1a", 2
HEADER = struct.Struct("<12sIQ32s")
"""The magic, the format's version, and the length and SHA-256 of all that follows."""


@dataclass(frozen=True, eq=False)
class Gallery:
    people: tuple[Person, ...]
    built_at: str
    built_by: str
    engine: EngineParts
    background: Background
    templates: Templates
    frame_rbf: bytes
    """ONNX, with an output for each person, and one more for the faces never to name."""
    frame_whitening: Whitening

    def save(self, path: str | PathLike[str]) -> None:
        body = pack(self)
        header = HEADER.pack(MAGIC, FORMAT_VERSION, len(body), hashlib.sha256(body).digest())
        GALLERY.write(Path(path), header + body)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Gallery":
        try:
            with Path(path).open("rb") as file:
                version, length, checksum = _read_header(path, file.read(HEADER.size))
                body = file.read()
        except OSError as error:
            remedy = "check the path, or make one with `doorsight build`"
            raise DoorsightError(f"cannot read the gallery {path}: {error.strerror}; {remedy}") from error
        if len(body) < length:
            raise DoorsightError(f"the gallery {path} is truncated ({len(body)} of {length} bytes); copy it again")
        if len(body) > length or hashlib.sha256(body).digest() != checksum:
            raise DoorsightError(f"the gallery {path} is damaged or altered (wrong checksum); copy or build it again")
        try:
            return cls(**format1.migrated_fields(body)) if version == 1 else unpack(body, cls)
        except msgspec.DecodeError as error:
            raise DoorsightError(f"the gallery {path} is malformed ({error}); build it again") from error


def could_be_gallery(path: Path) -> bool:
    with path.open("rb") as file:
        return MAGIC.startswith(file.read(len(MAGIC)))


GALLERY = Output("a gallery", "-o", could_be_gallery)


def stored_checksum(path: str | PathLike[str]) -> str:
    """What tells one gallery from another, read from its header alone."""
    with Path(path).open("rb") as file:
        return _read_header(path, file.read(HEADER.size))[2].hex()


def _read_header(path: str | PathLike[str], header: bytes) -> tuple[int, int, bytes]:
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise DoorsightError(f"{path} is not a Doorsight gallery; make one with `doorsight build`")
    if len(header) < HEADER.size:
        raise DoorsightError(f"the gallery {path} is truncated ({len(header)} bytes); copy it again")
    _, version, length, checksum = HEADER.unpack(header)
    if version > FORMAT_VERSION:
        newer = f"format {version}, and this Doorsight reads up to {FORMAT_VERSION}"
        raise DoorsightError(f"the gallery {path} has the newer {newer}; upgrade Doorsight here")
    if version < 1:
        raise DoorsightError(f"the gallery {path} is damaged or altered (no format version); copy or build it again")
    return version, length, checksum
