"""The laptop's end: runs `doorsight device` on the Pi."""

import logging
import shlex
import subprocess
import tempfile
from collections.abc import Collection, Generator, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery, stored_checksum
from doorsight_tools.household import ledger
from doorsight_tools.household.forgetting.visits import Subject
from doorsight_tools.household.remote.messages import MARK, DoorAnswer, Found, SentVisit

log = logging.getLogger(__name__)

T = TypeVar("T")

SSH_FAILED, NOT_FOUND = 255, 127
PATIENCE = ("-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=10")


class UnreachableError(DoorsightError):
    """Doorsight could not be run on the host at all."""


@dataclass(frozen=True)
class Host:
    name: str
    ssh: str
    sudo: bool
    remote_program: str
    remote_gallery: str
    remote_visits: str
    remote_runtime: str

    @classmethod
    def remembered(cls, record: ledger.Record) -> "Host":
        return msgspec.convert(record.host, cls)

    def remember(self, local_end: Path, doors: Collection[str] = ()) -> None:
        ledger.note(ledger.Record("host", self.name, ledger.place_of(local_end), host=asdict(self), doors=set(doors)))

    def push(self, gallery: Path, wait_s: float = 30, first: bool = False) -> Iterator[str]:
        """As `install`, and the host is remembered once it holds the gallery."""
        for line in self.install(gallery, wait_s, first):
            self.remember(gallery)
            yield line

    def install(self, gallery: Path, wait_s: float = 30, first: bool = False) -> Iterator[str]:
        """Lines that say what became of it. It is an error if a running daemon did not take it.

        A `first` gallery replaces none.
        """
        Gallery.load(gallery)
        arguments = ["install", self.remote_gallery, self.remote_runtime, str(wait_s), *(["true"] if first else [])]
        answers = list(self._ask(arguments, gallery.read_bytes(), DoorAnswer))
        for answer in answers:
            if answer.outcome == "refused":
                raise DoorsightError(
                    f"the door {answer.door} refused the gallery, and keeps the old one: {answer.error}"
                )
        yield f"Copied the gallery to {self.name}:{self.remote_gallery}"
        yield from (f"The door {answer.door} took it" for answer in answers if answer.outcome == "took")
        if silent := [answer.door for answer in answers if answer.outcome == "silent"]:
            raise DoorsightError(
                f"the door {silent[0]} has not taken the gallery after {wait_s:g} s;"
                f" see `journalctl -t doorsight` on {self.name}"
            )
        if not answers:
            yield f"No daemon reports in {self.remote_runtime} that it uses this file; one that starts will read it"

    def visits(self, had: Collection[str]) -> Iterator[SentVisit]:
        return self._ask(["visits", self.remote_visits], msgspec.json.encode(had), SentVisit)

    def still_holds(self, names: Collection[str]) -> set[str]:
        (held,) = self._ask(["holds", self.remote_visits], msgspec.json.encode(names), set[str])
        return held

    def changes(self) -> Generator[bool, None, None]:
        """Every few seconds and without end, whether its recorded visits have changed."""
        return self._ask(["watch", self.remote_visits], b"", bool)

    def has_gallery(self) -> bool:
        (has,) = self._ask(["has", self.remote_gallery], b"", bool)
        return has

    def people(self) -> dict[str, str]:
        """The id of each person in its gallery, by name."""
        (ids,) = self._ask(["people", self.remote_gallery], b"", dict[str, str])
        return ids

    def would_lose(self, gallery: Path) -> list[str]:
        """Somebody who was merged into another is not lost."""
        kept, checksum = {person.id for person in Gallery.load(gallery).people}, stored_checksum(gallery)
        built = (record for record in ledger.records("gallery") if record.checksum == checksum)
        kept.update(id for record in built for resident in record.residents for id in resident.merged_ids)
        try:
            return [name for name, id in self.people().items() if id not in kept]
        except UnreachableError:
            raise
        except DoorsightError as error:  # a push is the remedy for a damaged gallery
            log.warning("warning: cannot tell whom %s would lose (%s)", self.name, legible(str(error)))
            return []

    def find(self, subject: Subject) -> Found:
        (found,) = self._ask(["find", self.remote_gallery, self.remote_visits], msgspec.json.encode(subject), Found)
        return found

    def erase(self, subject: Subject) -> None:
        list(self._ask(["erase", self.remote_visits], msgspec.json.encode(subject), type(None)))

    def command(self, verb: str, *arguments: str) -> list[str]:
        sudo = ["sudo", "-n", "-u", "doorsight"] if self.sudo else []
        words = [*sudo, self.remote_program, "device", verb, "--", *arguments]
        try:
            ssh = shlex.split(self.ssh)
        except ValueError as error:
            raise DoorsightError(f"--ssh is not a command ({error}); check its quotes") from error
        return [*ssh, "-T", *PATIENCE, "--", self.name, " ".join(map(_quoted, words))]

    def _ask(self, arguments: list[str], request: bytes, kind: type[T]) -> Generator[T, None, None]:
        command = self.command(*arguments)
        finished = False
        # Files on both sides of the one pipe, so that neither end can block the other.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as complaints:
            given.write(request)
            given.seek(0)
            try:
                process = subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE, stderr=complaints)
            except FileNotFoundError as error:
                raise UnreachableError(f"cannot run {command[0]}; install OpenSSH's client, or check --ssh") from error
            with process:
                for line in process.stdout or ():
                    _, marked, message = line.partition(MARK)
                    finished = finished or message == b"null\n"
                    if marked and message.endswith(b"\n") and not finished:
                        yield self._decoded(message, kind)
            if process.returncode or not finished:
                complaints.seek(0)
                raise self._failure(process.returncode, complaints.read().decode(errors="replace"))

    def _decoded(self, message: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(message, type=kind)
        except msgspec.DecodeError as error:
            raise self._other_version() from error

    def _other_version(self) -> DoorsightError:
        return DoorsightError(f"Doorsight on {self.name} is another version than this one; run its installer again")

    def _failure(self, status: int, complaints: str) -> DoorsightError:
        cause = (complaints.strip().splitlines() or ["no answer"])[-1].strip().removeprefix("error: ")
        if status == SSH_FAILED:
            return UnreachableError(f"ssh to {self.name} failed ({cause}); check that `ssh {self.name}` logs you in")
        if cause.startswith("sudo") or "sudo: " in cause:
            remedy = "log in as the user who ran the installer or, on a Pi set up by hand, give --no-sudo"
            return UnreachableError(f"on {self.name}: {cause}; {remedy}")
        if "No such command" in cause:
            return self._other_version()
        if status in (0, NOT_FOUND):
            return UnreachableError(f"on {self.name}: {cause}; install Doorsight there, or give --remote-program")
        return DoorsightError(f"on {self.name}: {cause}")


def _quoted(word: str) -> str:
    """The remote shell may expand a leading `~/`, and nothing else."""
    return "~/" + shlex.quote(word[2:]) if word.startswith("~/") else shlex.quote(word)
