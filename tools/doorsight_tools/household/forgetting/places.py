"""Everywhere that a household's faces have been written: where the user says, and where the ledger remembers."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from doorsight_tools.gallery.enrolment.folder import person_folders
from doorsight_tools.household import ledger
from doorsight_tools.household.home import Home
from doorsight_tools.household.identities import content_keys, shares_files
from doorsight_tools.household.ledger import Record, path_of, place_of
from doorsight_tools.household.remote.host import Host


@dataclass(frozen=True)
class Places:
    galleries: list[Path]
    visits: list[Path]
    hosts: list[Host]
    records: list[Record]

    @classmethod
    def of(cls, home: Home, skipped: Collection[str]) -> "Places":
        """`skipped` are hosts and paths to leave alone."""
        skip = {*skipped, *(place_of(Path(each)) for each in skipped)}
        local = ledger.records("gallery", "sheet", "report", "visits")
        sources = {place_of(home.people), *_former_folders(home, local)}
        records = [record for record in local if record.source in sources]

        def paths(kind: ledger.Kind, named: Path | None) -> list[Path]:
            found = {record.place: path_of(record.place) for record in records if record.kind == kind}
            found |= {place_of(named): named} if named else {}
            return [path for place, path in found.items() if place not in skip]

        galleries, visits = paths("gallery", home.gallery), paths("visits", home.visits)
        ends = {*map(place_of, [*galleries, *visits])}
        named = {host.name for host in home.hosts}
        hosts = list(home.hosts)
        for record in ledger.records("host"):
            if record.source in ends and record.place not in named:
                named.add(record.place)
                hosts.append(Host.remembered(record))
        return cls(
            galleries,
            [folder for folder in visits if folder.is_dir()],
            [host for host in hosts if host.name not in skip],
            [record for record in records if record.place not in skip],
        )


def _former_folders(home: Home, records: list[Record]) -> set[str]:
    """People folders that are gone, and whose files are in this one."""
    gone = [record for record in records if record.residents and not path_of(record.source).exists()]
    if not gone:
        return set()
    keys = content_keys(chain.from_iterable(person_folders(home.people).values()))
    return {
        record.source
        for record in gone
        if 2 * sum(shares_files(resident, keys) for resident in record.residents) >= len(record.residents)
    }
