"""Brings a Pi's recorded visits into a folder here, and keeps that folder within the caps too."""

import contextlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote

from doorsight.base.files import write_atomically
from doorsight.errors import DoorsightError
from doorsight.publish.recording.store import VisitStore
from doorsight.publish.recording.visit_file import DOOR, FILE_NAME, WRITERS, visit_files
from doorsight_tools.household import ledger
from doorsight_tools.household.lock import locked
from doorsight_tools.household.remote.host import Host, UnreachableError
from doorsight_tools.household.remote.messages import SentVisit


@dataclass(frozen=True)
class Caps:
    """For each door. A visit that the Pi still holds is within the Pi's own caps, and stays."""

    max_mb: float
    max_days: float


def pull(host: Host, folder: Path, caps: Caps) -> tuple[int, int]:
    """Fetch the visits that `folder` has never had. Returns how many came, and how many old ones went."""
    pulls = (record for record in ledger.records("host") if record.source == ledger.place_of(folder))
    filled = {record.place: record.doors for record in pulls}
    folder_of = cache(lambda door: _folder_of(door, host, folder, filled))

    def placed(sent: SentVisit) -> tuple[Path, bytes]:
        door, _, name = sent.name.partition("/")
        if not (DOOR.fullmatch(door) and FILE_NAME.fullmatch(name)):
            raise DoorsightError(f"{host.name} sent {sent.name!r}, which is no visit; check --remote-visits")
        return folder / folder_of(door) / name, sent.data

    def keep(path: Path, data: bytes) -> str:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        path.parent.mkdir(0o700, exist_ok=True)
        write_atomically(path, data)
        with contextlib.suppress(ValueError):
            ended_s = min(time.time(), datetime.fromisoformat(path.name[:16]).timestamp())
            os.utime(path, (ended_s, ended_s))  # the age cap goes by this
        return path.parent.name

    with locked(folder) if folder.exists() else contextlib.nullcontext():
        had = [path.name for path in visit_files(folder)] if folder.exists() else []
        with ThreadPoolExecutor(WRITERS) as pool:
            fetched = list(pool.map(lambda each: keep(*each), map(placed, host.visits(had))))
        doors = {*fetched, *filled.get(host.name, ())}
        host.remember(folder, doors)
        return len(fetched), _trim(host, [folder / door for door in doors], caps) if had else 0


def _folder_of(door: str, host: Host, folder: Path, filled: dict[str, set[str]]) -> str:
    """The door's name, unless another door of that name has that folder. `filled` are each host's folders so far."""
    apart = f"{door}@{quote(host.name, safe='@')}"
    if own := filled.get(host.name, set()) & {door, apart}:
        return own.pop()
    taken = any(door in doors for doors in filled.values())
    if (folder / door).is_dir():
        try:  # it may be the same Pi, by another name
            taken = not host.still_holds([path.name for path in visit_files(folder / door)])
        except UnreachableError:
            raise
        except DoorsightError:  # an earlier version, whose pulls delete nothing
            pass
    return apart if taken else door


def _trim(host: Host, doors: list[Path], caps: Caps) -> int:
    """Only this host's doors. Another's may be on another Pi, or on this machine with caps of its own."""
    stores = (VisitStore(door, caps.max_mb * 1e6, caps.max_days * 86400) for door in doors if door.is_dir())
    old = [store.folder / name for store in stores for name in store.past_the_caps()]
    try:
        held = host.still_holds([path.name for path in old]) if old else set()
    except DoorsightError:  # they go at the next pull that gets an answer
        return 0
    gone = [path for path in old if path.name not in held]
    for path in gone:
        path.unlink(missing_ok=True)
    return len(gone)
