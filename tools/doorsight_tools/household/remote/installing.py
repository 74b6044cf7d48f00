"""Puts a gallery in place on the Pi, and finds out whether the daemons took it."""

import contextlib
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import msgspec

from doorsight.base.files import write_atomically
from doorsight.errors import DoorsightError
from doorsight.gallery.file import GALLERY, Gallery, stored_checksum
from doorsight_tools.household.lock import locked
from doorsight_tools.household.remote.messages import DoorAnswer

POLL_S = 0.1


class _Status(msgspec.Struct):
    path: str
    serving: str | None
    refused: str | None
    error: str | None
    doors: list[str]


def install(data: bytes, target: Path, runtime: Path, wait_s: float, first: bool = False) -> list[DoorAnswer]:
    """If a daemon refuses the gallery the old one is put back, so that a restart finds one that works."""
    target = target.resolve()
    if target.is_dir() or not target.parent.is_dir():
        raise DoorsightError(f"cannot write {target}; give --remote-gallery the file that the daemon reads")
    if target.exists():
        replace(GALLERY, option="--remote-gallery").check(target)
    with locked(target.parent), _scratch_folder(target) as folder:
        if first and target.exists():
            raise DoorsightError("it has a gallery by now, and keeps it; Rebuild replaces it")
        new, old = Path(folder, "received"), Path(folder, "previous")
        write_atomically(new, data)
        Gallery.load(new)
        checksum = stored_checksum(new)
        with contextlib.suppress(FileNotFoundError, PermissionError):
            shutil.copymode(target, new)  # on a Pi set up by hand, the daemon may be another user
            shutil.copy2(target, old)
        new.replace(target)
        deadline_s = time.monotonic() + wait_s
        answers = _answers(target, runtime, checksum)
        while any(answer.outcome == "silent" for answer in answers) and time.monotonic() < deadline_s:
            time.sleep(POLL_S)
            answers = _answers(target, runtime, checksum)
        if old.exists() and any(answer.outcome == "refused" for answer in answers):
            old.replace(target)
    return answers


def _scratch_folder(target: Path) -> tempfile.TemporaryDirectory[str]:
    for killed in target.parent.glob(".push-*"):  # its galleries may hold somebody who has been forgotten since
        shutil.rmtree(killed)
    return tempfile.TemporaryDirectory(prefix=".push-", dir=target.parent)


def _answers(gallery: Path, runtime: Path, checksum: str) -> list[DoorAnswer]:
    answers = []
    for path in sorted([*runtime.glob("gallery.json"), *runtime.glob("*/gallery.json")]):
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):  # it has just stopped, or is another version
            status = msgspec.json.decode(path.read_bytes(), type=_Status)
            if Path(status.path).resolve() != gallery:
                continue
            for door in status.doors:
                if status.serving == checksum:
                    answers.append(DoorAnswer(door, "took"))
                else:
                    answers.append(
                        DoorAnswer(door, "refused" if status.refused == checksum else "silent", status.error)
                    )
    return answers
