"""The Timeline and To review tabs."""

import contextlib
import itertools
import math
import threading
from pathlib import Path

import flask
import msgspec
from werkzeug.exceptions import NotFound

from doorsight.errors import DoorsightError
from doorsight.publish.recording.visit_file import read_visit
from doorsight_tools.gallery.enrolment.folder import person_folders
from doorsight_tools.gallery.recorded.grouping import group_visits
from doorsight_tools.gallery.recorded.visits import LoadedVisit, VisitLoader, portrait_of
from doorsight_tools.household.page import wording
from doorsight_tools.household.page.api.messages import Json, body, jpeg
from doorsight_tools.household.page.portraits import for_the_eye
from doorsight_tools.household.page.state import Page, Snapshot
from doorsight_tools.household.page.visit_index import VisitFacts

MOST_SHOWN, MOST_GROUPED = 1000, 150


class _Answer(msgspec.Struct):
    visits: dict[str, str | None]
    """By id, the answer that the page showed."""
    to: str | None
    new: bool = False
    distinct: bool = False


class _Deletion(msgspec.Struct):
    visit: str


def add_routes(routes: flask.Blueprint, page: Page) -> None:
    grouper = _Grouper(page)

    def path_of(id: str) -> Path | None:
        visit = page.snapshot().visits.get(id)
        return Path(visit.path) if visit else None

    @routes.get("/api/timeline")
    def timeline() -> Json:
        snapshot, asked = page.snapshot(), flask.request.args
        door, person, verdict = (asked.get(key) for key in ("door", "person", "verdict"))
        before_s, count = asked.get("before", math.inf, float), min(max(asked.get("count", 20, int), 1), MOST_SHOWN)
        matching = (
            visit
            for visit in snapshot.visits.values()
            if visit.time_s < before_s
            and (not door or visit.door == door)
            and (not verdict or verdict in (visit.verdict, visit.reason))
            and (not person or person in (snapshot.person_of(visit), _like(snapshot, visit)))
        )
        found = list(itertools.islice(matching, count + 1))
        return {"visits": [_described(snapshot, visit) for visit in found[:count]], "more": len(found) > count}

    @routes.get("/api/groups")
    def groups() -> Json:
        snapshot = page.snapshot()
        waiting = [visit for visit in snapshot.visits.values() if snapshot.waits(visit)]
        # The newest, with those that got no name first.
        chosen = sorted(waiting, key=lambda visit: visit.name is not None)[:MOST_GROUPED]
        found = [[_described(snapshot, snapshot.visits[id]) for id in group] for group in grouper.groups(chosen)]
        return {"groups": found, "waiting": len(waiting)}

    @routes.get("/faces/visit/<id>/<int:number>")
    def visit_face(id: str, number: int) -> flask.Response:
        with contextlib.suppress(DoorsightError, IndexError):
            if path := path_of(id):
                visit = read_visit(path)
                return jpeg(for_the_eye(portrait_of(visit.crops[number], visit)))
        raise NotFound

    @routes.post("/api/answer")
    def answer() -> Json:
        given = body(_Answer)
        if not given.visits:
            raise DoorsightError("no visit is ticked; tick those that the answer is for")
        paths = {id: path_of(id) for id in given.visits}
        with page.home.locked():
            everyone = person_folders(page.home.people).keys()
            saved = page.home.answer(paths, given.visits, given.to, given.new, given.distinct)
            return {"to": saved, "emptied": bool(everyone - person_folders(page.home.people).keys())}

    @routes.post("/api/delete-visit")
    def delete_visit() -> Json:
        id = body(_Deletion).visit
        page.home.delete_visit(id, path_of(id))
        return {}


def _like(snapshot: Snapshot, visit: VisitFacts) -> str | None:
    return snapshot.names.now(wording.resembles(visit), visit.time_s)


def _described(snapshot: Snapshot, visit: VisitFacts) -> Json:
    like = _like(snapshot, visit)
    return {
        **{key: getattr(visit, key) for key in ("id", "door", "time_s", "verdict", "reason", "crops", "teaches")},
        "like": like,
        "why": wording.explain(visit, like),
        "answer": snapshot.answers.get(visit.id),
    }


class _Grouper:
    """Keeps the visits that it last grouped, so that an answer costs no reading."""

    def __init__(self, page: Page) -> None:
        self._parts, self._turn = page.parts, threading.Lock()
        self._loader: VisitLoader | None = None
        self._loaded: dict[VisitFacts, LoadedVisit] = {}

    def groups(self, visits: list[VisitFacts]) -> list[list[str]]:
        with self._turn:
            loader = self._loader = self._loader or VisitLoader(self._parts)
            loaded = {}
            for visit in visits:
                with contextlib.suppress(DoorsightError):  # it has just gone, or one of its pictures is damaged
                    loaded[visit] = self._loaded.get(visit) or loader.load(Path(visit.path))
            self._loaded = loaded
        return [[visit.id for visit in group] for group in group_visits([*loaded.values()], self._parts.view_features)]
