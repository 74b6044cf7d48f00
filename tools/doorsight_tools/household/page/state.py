"""What the page knows. All of it is read from the disk, and read again when the disk changes."""

import logging
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from doorsight.errors import DoorsightError
from doorsight_tools.gallery.enrolment.folder import signature
from doorsight_tools.household.answers import IGNORED, read_answers
from doorsight_tools.household.home import Home
from doorsight_tools.household.identities import Names
from doorsight_tools.household.page.sites import LocalSite, RemoteSite, Site
from doorsight_tools.household.page.updating import Updater
from doorsight_tools.household.page.visit_index import VisitFacts, VisitIndex
from doorsight_tools.household.rebuilding import Survey
from doorsight_tools.household.recordings import folder_stamps
from doorsight_tools.household.remote.pulling import Caps

log = logging.getLogger(__name__)

LOOK_PERIOD_S, SURVEY_DELAY_S = 1, 1


@dataclass(frozen=True, eq=False)
class Snapshot:
    version: int
    visits: dict[str, VisitFacts]
    """The newest first."""
    answers: dict[str, str]
    people: list[str]
    names: Names
    signature: str
    problems: list[str]

    def person_of(self, visit: VisitFacts) -> str | None:
        """As answered, or else as the door said."""
        answer = self.answers.get(visit.id, IGNORED)
        return self.names.now(visit.name, visit.time_s) if answer == IGNORED else answer

    def waits(self, visit: VisitFacts) -> bool:
        return visit.teaches and visit.id not in self.answers


class Page:
    def __init__(self, home: Home, runtime: Path | None, caps: Caps) -> None:
        assert home.visits
        self.home, self.runtime, self.parts = home, runtime, home.parts()
        self.remote = [RemoteSite(host, home, caps) for host in home.hosts]
        self.sites: list[Site] = [LocalSite(runtime), *self.remote]
        self.updater = Updater(home)
        self.survey: Survey | None = None
        """The latest, which may be a moment behind the folder."""
        self.survey_fault = ""
        self._index, self._turn = VisitIndex(home.visits), threading.Lock()
        self._snapshot = Snapshot(0, {}, {}, [], Names({}), "", [])
        self._stamp: object = None
        self._due_s = 0.0
        self._surveyed, self._changed, self._closed = "", threading.Event(), threading.Event()
        home.remember("visits", home.visits)
        self.snapshot()

    def start(self, first_gallery: bool = False) -> None:
        threading.Thread(target=self._keep_surveying, name="survey", daemon=True).start()
        for site in self.remote:
            site.start(first_gallery)
        if first_gallery and not self.home.gallery.exists():
            self.updater.start(deliver=False)  # each site sends it on, if its Pi has none

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        for site in self.remote:
            site.close()

    @property
    def surveying(self) -> bool:
        return self._surveyed != self._snapshot.signature

    def look_again(self) -> None:
        self._due_s = 0

    def snapshot(self) -> Snapshot:
        with self._turn:
            if time.monotonic() >= self._due_s:
                self._due_s = time.monotonic() + LOOK_PERIOD_S
                self._refresh()
            return self._snapshot

    def _refresh(self) -> None:
        home, old = self.home, self._snapshot
        visits_changed = self._index.refresh()
        stamp = (folder_signature := signature(home.people)), folder_stamps(home.people), home.checksum()
        if stamp == self._stamp and not visits_changed:
            return
        answers, people, names = old.answers, old.people, old.names
        if stamp != self._stamp:
            identities = home.identities()
            answers, people, names = read_answers(home.people), sorted(identities, key=str.casefold), Names(identities)
        self._stamp = stamp
        index = self._index
        self._snapshot = Snapshot(
            old.version + 1, index.by_id, answers, people, names, folder_signature, index.problems
        )
        if self.surveying:
            self._changed.set()

    def _keep_surveying(self) -> None:
        while self._changed.wait() and not self._closed.is_set():
            self._changed.clear()
            wanted = self._snapshot.signature
            try:
                self.survey, self.survey_fault = self.home.survey(parts=self.parts), ""
            except (DoorsightError, OSError) as error:
                self.survey, self.survey_fault = None, str(error)
            except Exception as error:  # the thread must outlive it
                log.exception("cannot read the people folder")
                self.survey, self.survey_fault = None, f"cannot read the people folder ({error})"
            self._surveyed = wanted
            self._closed.wait(SURVEY_DELAY_S)  # answers come in runs
