"""Works out all that `forget` will do, and does the part that can fail, before anything is deleted."""

import shutil
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from doorsight.base.files import Output, leftovers
from doorsight.base.names import normalised, person_id
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery, could_be_gallery, stored_checksum
from doorsight.service.live.client import LocalView
from doorsight_tools.gallery.enrolment import cache
from doorsight_tools.gallery.enrolment.contact_sheet import SHEET
from doorsight_tools.gallery.enrolment.folder import STRANGERS, known_name, person_folders, signature
from doorsight_tools.household import ledger
from doorsight_tools.household.answers import IGNORED, answer_folders
from doorsight_tools.household.forgetting.places import Places
from doorsight_tools.household.forgetting.visits import Subject, Traces, erase, find_traces
from doorsight_tools.household.home import Home, refuse_illegible
from doorsight_tools.household.identities import Identity, content_keys
from doorsight_tools.household.lock import locked
from doorsight_tools.household.rebuilding import Survey
from doorsight_tools.household.remote.host import Host
from doorsight_tools.household.remote.messages import EngineChoice
from doorsight_tools.models import pretrained
from doorsight_tools.terminal import counted, with_progress

SWAP_TIMEOUT_S, POLL_S = 15, 0.2


@dataclass(frozen=True)
class Step:
    description: str
    run: Callable[[], None]


class Forgetting:
    """To run it, make it and run it within `home.locked()`."""

    def __init__(self, home: Home, name: str, skipped: Collection[str] = (), runtime: Path | None = None) -> None:
        if name.lower() == STRANGERS:
            raise DoorsightError(f"{STRANGERS} is not a person; delete its files yourself, and build again")
        refuse_illegible(name)
        self._home, self._runtime, self._places = home, runtime, Places.of(home, skipped)
        self._surveys: dict[EngineChoice, Survey] = {}
        self._successors: dict[EngineChoice, tuple[Survey, Gallery]] = {}
        self._galleries = {path: _load(path, path == home.gallery) for path in self._places.galleries}
        self._everyone = self._identify_everyone()
        self._person = self._find(normalised(name))
        self.name, self.hosts = self._person.name, self._places.hosts
        self.warnings: list[str] = []
        self.said: list[str] = []
        """What the hosts answered."""
        self._subject = self._describe_for_visits()
        # The folder goes last. It says which visits are theirs, so a run that fails half-way can be repeated.
        self.steps = [
            *(step for host in self.hosts for step in self._on_the_host(host)),
            *self._in_the_galleries(),
            *self._in_the_visits(),
            *self._in_the_pages(),
            *self._in_the_folder(),
        ]
        if not self.steps:
            known = known_name(Path(name).name, [*person_folders(home.people)])
            advice = f"did you mean {known}?" if known else f"spell the name as its folder in {home.people} does"
            raise DoorsightError(f"found nothing of {name!r}; {advice}")

    def run(self) -> None:
        with ExitStack() as held:
            for folder in [self._home.people, *self._places.visits]:
                if folder.is_dir():  # this waits for a pull that is under way
                    held.enter_context(locked(folder))
            for done, step in enumerate(self.steps):
                try:
                    step.run()
                except (OSError, DoorsightError) as error:
                    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
                    left = "; ".join(step.description for step in self.steps[done:])
                    raise DoorsightError(f"{self.name} is not yet forgotten ({cause}); still to do: {left}") from error
            self._tidy()

    def _identify_everyone(self) -> dict[str, Identity]:
        """By their faces too, if somebody in the gallery has no folder: it may have been renamed by hand."""
        everyone, old = self._home.identities(), self._home.current_gallery()
        if old and {person.name for person in old.people} - everyone.keys():
            return self._survey((old.engine.name, old.engine.features)).identities
        return everyone

    def _find(self, name: str) -> Identity:
        for each in self._everyone.values():
            if name in each.former_names and name not in self._everyone:
                raise DoorsightError(f"nothing was removed: {name} is now called {each.name}; forget {each.name}")
        return self._everyone.get(name) or Identity(name, person_id(name))

    def _describe_for_visits(self) -> Subject:
        reviewed = {
            id: self.name in names
            for id, answers in answer_folders(self._home.people).items()
            if (names := {name for name, _ in answers}) != {IGNORED}
        }
        former = self._person.former_names
        reused = {name: until_s for name, until_s in former.items() if name in self._everyone}
        since_s = max((each.former_names.get(self.name, 0) for each in self._everyone.values()), default=0)
        return Subject(self.name, reviewed, [name for name in former if name not in reused], reused, since_s)

    def _is_them(self, name: str, id: str) -> bool:
        others = (each for each in self._everyone.values() if each.name != self.name)
        if id in (self._person.id, *self._person.merged_ids):
            return True
        return name == self.name and not any(id in (each.id, *each.merged_ids) for each in others)

    def _on_the_host(self, host: Host) -> Iterator[Step]:
        try:
            found = host.find(self._subject)
        except DoorsightError as error:
            raise DoorsightError(f"nothing was removed: {error}, or leave it out with --skip {host.name}") from error
        if known_there := any(self._is_them(name, id) for name, id in found.people.items()):
            assert found.engine
            _, gallery = self._successor(found.people, f"the gallery on {host.name}", found.engine)
            yield Step(f"replace the gallery on {host.name}", partial(self._push, host, gallery))
        self.warnings += found.traces.problems
        # Also when none is found, since the old gallery may record one until it is replaced.
        if (what := _describe(found.traces)) or known_there:
            yield Step(f"on {host.name}, {what or 'delete any visit of theirs'}", partial(host.erase, self._subject))

    def _in_the_galleries(self) -> Iterator[Step]:
        for path, old in self._galleries.items():
            for leftover in leftovers(path):
                yield Step(f"delete {leftover}, which a killed build left", leftover.unlink)
            if old and any(self._is_them(person.name, person.id) for person in old.people):
                people = {person.name: person.id for person in old.people}
                survey, gallery = self._successor(people, str(path), (old.engine.name, old.engine.features))
                yield Step(f"rebuild {path} without them", partial(self._write, survey, gallery, path))

    def _in_the_visits(self) -> Iterator[Step]:
        for folder in self._places.visits:
            traces = find_traces(folder, self._subject)
            self.warnings += traces.problems
            # Also when none is found, since a door or a pull may add one until the gallery is replaced.
            if (what := _describe(traces)) or self._successors:
                yield Step(f"in {folder}, {what or 'delete any visit of theirs'}", partial(self._erase, folder))

    def _in_the_pages(self) -> Iterator[Step]:
        for record in self._places.records:
            if record.kind in ("sheet", "report") and any(
                self._is_them(each.name, each.id) for each in record.residents
            ):
                output, path = SHEET if record.kind == "sheet" else _report(), ledger.path_of(record.place)
                written = [path] if path.is_file() and output.is_own(path) else []
                for page in written + leftovers(path):
                    yield Step(f"delete {page}, {output.noun} that shows them", page.unlink)

    def _in_the_folder(self) -> Iterator[Step]:
        folders = person_folders(self._home.people).get(self.name, [])
        for folder in folders:
            if folder.is_symlink():
                yield Step(f"delete the link {folder}, but not {folder.resolve()}", partial(self._unlink, folder))
            else:
                count = sum(not path.is_dir() for path in folder.rglob("*"))
                yield Step(f"delete {folder}, with {counted(count, 'file')}", partial(shutil.rmtree, folder))
        if folders or self._successors:
            yield Step("delete their features from the cache", self._purge_cache)

    def _survey(self, engine: EngineChoice) -> Survey:
        if engine not in self._surveys:
            at_hand = (each.engine for each in self._galleries.values() if each)
            parts = next((parts for parts in at_hand if (parts.name, parts.features) == engine), None)
            parts = parts or pretrained.engine_parts(*engine, self._home.recipe.models)
            self._surveys[engine] = self._home.survey(with_progress, parts=parts)
        return self._surveys[engine]

    def _successor(self, people: Mapping[str, str], where: str, engine: EngineChoice) -> tuple[Survey, Gallery]:
        """One for each engine, so that every door ends up with the same file."""
        survey = self._survey(engine).without(self.name)
        if lost := survey.missing({name: id for name, id in people.items() if not self._is_them(name, id)}):
            raise DoorsightError(
                f"{where} also holds {lost[0]}, who has no folder with a usable face in {self._home.people} and would"
                " be lost; name the folder that it was built from with --people, build it again first, or --skip it"
            )
        if engine not in self._successors:
            self._successors[engine] = survey, survey.gallery()
        return self._successors[engine]

    def _write(self, survey: Survey, gallery: Gallery, path: Path) -> None:
        """Waits for the doors on this machine, which record visits under the name until they have the new one."""
        self._home.write_gallery(survey, gallery, path)
        deadline_s, new = time.monotonic() + SWAP_TIMEOUT_S, stored_checksum(path)
        with suppress(DoorsightError):  # another user's daemon cannot read this gallery either
            while time.monotonic() < deadline_s and any(
                Path(door.gallery).resolve() == path.resolve() and door.checksum != new
                for door in LocalView(self._runtime).doors()
            ):
                time.sleep(POLL_S)

    def _push(self, host: Host, gallery: Gallery) -> None:
        with TemporaryDirectory() as folder:
            gallery.save(path := Path(folder, "gallery"))
            self.said += host.install(path)

    def _erase(self, folder: Path) -> None:
        erase(find_traces(folder, self._subject), self._subject, leave_marks=True)

    def _unlink(self, folder: Path) -> None:
        """The album is the user's, but the answers in it were written by Doorsight."""
        for answers in answer_folders(self._home.people).values():
            for path in (path for _, path in answers if Path(path).parent == folder):
                shutil.rmtree(path)
        folder.unlink()

    def _purge_cache(self) -> None:
        kept = content_keys(chain.from_iterable(person_folders(self._home.people).values()))
        cache.purge(self._home.people, kept)

    def _tidy(self) -> None:
        """Their name leaves the ledger, and a gallery that was just rebuilt is up to date with the folder as it is."""
        rebuilt, places = {survey.signature for survey in self._surveys.values()}, self._places
        for record in ledger.records("gallery", "sheet", "report"):
            if record.source in {ledger.place_of(self._home.people), *(each.source for each in places.records)}:
                residents = [each for each in record.residents if not self._is_them(each.name, each.id)]
                is_new = record.signature in rebuilt and residents == record.residents
                stamp = signature(self._home.people) if is_new else record.signature
                ledger.note(msgspec.structs.replace(record, residents=residents, signature=stamp))


def _report() -> Output:
    from doorsight_tools.evaluation.report import REPORT  # it brings matplotlib, which the page need not hold

    return REPORT


def _load(path: Path, named: bool) -> Gallery | None:
    """A remembered path may have been put to another use since."""
    if path.is_file() and (named or (path.stat().st_size and could_be_gallery(path))):
        return Gallery.load(path)
    return None


def _describe(traces: Traces) -> str:
    parts = [
        (traces.theirs, "delete {} of theirs"),
        (traces.probably_theirs, "delete {} that got no name but probably showed them"),
        (traces.mentions, "take the name out of the evidence for {} of others"),
    ]
    return "; ".join(text.format(counted(len(paths), "visit")) for paths, text in parts if paths)
