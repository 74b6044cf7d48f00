"""Writing a file so that a crash leaves the old one or the new one, and so that no other file is lost to it."""

import glob
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from doorsight.errors import DoorsightError

MARK_WITHIN_BYTES = 65536


@contextmanager
def replacing(path: Path, suffix: str = "") -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block succeeds, and is gone either way.

    It is readable by its owner alone, since all that Doorsight writes describes somebody's face.
    """
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=_scratch_prefix(path), suffix=f".part{suffix}")
    os.close(descriptor)
    scratch = Path(name)
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """For a path that Doorsight chose. One that a user named goes through `Output`."""
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def leftovers(path: Path) -> list[Path]:
    """The scratch files that a killed writer of `path` left."""
    path = Path(os.path.realpath(path))
    return sorted(path.parent.glob(f"{glob.escape(_scratch_prefix(path))}*.part*"))


def _scratch_prefix(path: Path) -> str:
    return f".{path.name[:56]}."  # cut, so that a long name still fits the file system


@dataclass(frozen=True)
class Output:
    """A kind of file that users say where to write. It follows links, and replaces only its like or an empty file."""

    noun: str
    """Such as "a gallery"."""
    option: str
    """The option or setting that names the path."""
    is_own: Callable[[Path], bool]
    """Whether a regular file with something in it is an earlier output of this kind."""

    def check(self, path: Path) -> Path:
        """The file that would be written. Call it before long work, to refuse early."""
        with self._explaining(path):
            target = Path(os.path.realpath(path))
            try:
                status = path.stat()
            except FileNotFoundError:
                if not target.parent.is_dir():
                    raise self._refusal(path, "its folder does not exist") from None
                return target
            if not stat.S_ISREG(status.st_mode):
                raise self._refusal(path, "it is a folder" if path.is_dir() else "it is a pipe or a device")
            if status.st_size and not self.is_own(target):
                raise DoorsightError(
                    f"{path} is not {self.noun}, and would be overwritten; give {self.option} another name"
                )
            return target

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """A scratch file with the same ending, for a writer that wants a name. An error leaves nothing behind."""
        target = self.check(path)
        with self._explaining(path), replacing(target, path.suffix) as scratch:
            yield scratch

    def write(self, path: Path, data: bytes) -> None:
        with self.writing(path) as scratch:
            scratch.write_bytes(data)

    @contextmanager
    def _explaining(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._refusal(path, error.strerror or str(error)) from error

    def _refusal(self, path: Path, cause: str) -> DoorsightError:
        return DoorsightError(f"cannot write {path}: {cause}; choose another place with {self.option}")


def marked(*marks: bytes) -> Callable[[Path], bool]:
    """An `Output.is_own` for files that hold one of these marks near either end."""

    def has_mark(path: Path) -> bool:
        with path.open("rb") as file:
            ends = file.read(MARK_WITHIN_BYTES)
            file.seek(max(0, path.stat().st_size - MARK_WITHIN_BYTES))
            ends += file.read()
        return any(mark in ends for mark in marks)

    return has_mark


def is_same_file(one: Path, other: Path) -> bool:
    """By any link or spelling, and whether or not it exists yet."""
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return one.absolute() == other.absolute()
