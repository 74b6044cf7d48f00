"""The People tab."""

import math
import shutil
import tempfile
import threading
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

import flask
import msgspec
from werkzeug.utils import secure_filename

from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight.vision.engine import Engine
from doorsight_tools.gallery.enrolment.contact_sheet import portraits_in
from doorsight_tools.gallery.enrolment.disputes import HELD_BACK
from doorsight_tools.gallery.enrolment.finding import examine
from doorsight_tools.gallery.enrolment.folder import STRANGERS
from doorsight_tools.gallery.enrolment.media import UnusableFileError
from doorsight_tools.gallery.enrolment.selection import Entry
from doorsight_tools.household.answers import answered_visit
from doorsight_tools.household.folders import shown_path
from doorsight_tools.household.forgetting.plan import Forgetting
from doorsight_tools.household.page.api.messages import Json, body, jpeg
from doorsight_tools.household.page.portraits import for_the_eye
from doorsight_tools.household.page.state import Page, Snapshot
from doorsight_tools.household.rebuilding import Survey

LARGEST_UPLOAD_MB, RECENT_VISITS, FACES_IN_MEMORY, MOST_WARNINGS = 300, 20, 500, 10


class _Change(msgspec.Struct):
    name: str
    to: str | None = None
    file: str = ""
    visit: str = ""


def add_routes(routes: flask.Blueprint, page: Page) -> None:
    home, turn = page.home, threading.Lock()
    engine = lru_cache(maxsize=1)(lambda: Engine(page.parts))
    faces: dict[tuple[str, ...], bytes] = {}

    def face_of(entry: Entry | None) -> flask.Response:
        if entry is None or not entry.path.exists():
            flask.abort(404)
        key = entry.key, *(f"{face.moment} {face.place}" for face in entry.used)
        with turn:
            if key not in faces:
                try:
                    faces[key] = for_the_eye(portraits_in(entry, engine())[0])
                except (UnusableFileError, IndexError):
                    flask.abort(404)
                if len(faces) > FACES_IN_MEMORY:
                    del faces[next(iter(faces))]
            return jpeg(faces[key])

    @routes.get("/api/people")
    def people() -> Json:
        snapshot, survey = page.snapshot(), page.survey
        names = [*snapshot.people, *([STRANGERS] if _entries(survey, STRANGERS) else [])]
        recent, warnings = _recent_visits(page, snapshot), survey.household.warnings if survey else []
        return {
            "people": [_summary(survey, name, recent[name]) for name in names],
            "warnings": [text for text in warnings if HELD_BACK not in text][:MOST_WARNINGS],
            "reading": page.surveying,
        }

    @routes.get("/api/person")
    def person() -> Json:
        snapshot, survey, name = page.snapshot(), page.survey, flask.request.args.get("name", "")
        items = [_item(survey, entries) for entries in _occasions(survey, name)] if survey else []
        return _summary(survey, name, _recent_visits(page, snapshot)[name]) | {
            "exists": name in (*snapshot.people, STRANGERS),
            "items": sorted(
                items, key=lambda item: (not item["disputed"], item["used"] or item["spare"], item["spare"])
            ),
            "reading": page.surveying,
        }

    @routes.get("/faces/person")
    def person_face() -> flask.Response:
        """Their first photograph that is in use, or else a view from the door."""
        used = (entry for entry in _entries(page.survey, flask.request.args.get("name", "")) if entry.used)
        return face_of(min(used, key=lambda entry: entry.from_the_door, default=None))

    @routes.get("/faces/picture")
    def picture_face() -> flask.Response:
        asked = flask.request.args
        own = _entries(page.survey, asked.get("name", ""))
        return face_of(next((entry for entry in own if entry.key and entry.key == asked.get("key")), None))

    @routes.post("/api/upload")
    def upload() -> Json:
        request = flask.request
        request.max_content_length = LARGEST_UPLOAD_MB * 10**6
        if (request.content_length or 0) > request.max_content_length:
            raise DoorsightError(f"it is larger than {LARGEST_UPLOAD_MB} MB; send a photograph or a shorter video")
        given = Path(request.args.get("file", ""))
        name = f"{secure_filename(given.stem)[:60].replace('.', '-') or 'upload'}.{secure_filename(given.suffix)[:8]}"
        with tempfile.TemporaryDirectory() as folder, Path(folder, name.rstrip(".")).open("w+b") as file:
            shutil.copyfileobj(request.stream, file)
            file.seek(0)
            with turn:
                if problem := examine(Path(file.name), engine()).problem:
                    raise DoorsightError(problem)
            asked = request.args
            return {"name": home.add_picture(asked.get("name", ""), name, file, "new" in asked, "distinct" in asked)}

    @routes.post("/api/move-picture")
    def move_picture() -> Json:
        change = body(_Change)
        return {"file": home.move_picture(change.name, change.file, change.to)}

    @routes.post("/api/restore-picture")
    def restore_picture() -> Json:
        change = body(_Change)
        home.restore_picture(change.name, change.file)
        return {}

    @routes.post("/api/confirm")
    def confirm() -> Json:
        change = body(_Change)
        home.confirm(change.visit, change.name)
        return {}

    @routes.post("/api/rename")
    def rename() -> Json:
        change = body(_Change)
        return {"name": home.rename(change.name, change.to or "")}

    @routes.post("/api/merge")
    def merge() -> Json:
        change = body(_Change)
        return {"name": home.merge(change.name, change.to or "")[1]}

    @routes.post("/api/forget/plan")
    def plan_to_forget() -> Json:
        forgetting = Forgetting(home, body(_Change).name, runtime=page.runtime)
        steps = [step.description for step in forgetting.steps]
        return {"steps": [*map(legible, steps)], "warnings": [*map(legible, forgetting.warnings)]}

    @routes.post("/api/forget")
    def forget() -> Json:
        with home.locked():
            Forgetting(home, body(_Change).name, runtime=page.runtime).run()
        page.updater.clear()
        with turn:
            faces.clear()
        return {}


def _entries(survey: Survey | None, name: str) -> list[Entry]:
    if not survey:
        return []
    household = survey.household
    if name == STRANGERS:
        return household.stranger_files
    return household.people.get(name) or household.unusable.get(name, [])


def _occasions(survey: Survey | None, name: str) -> list[list[Entry]]:
    occasions = defaultdict(list)
    for entry in _entries(survey, name):
        occasions[entry.occasion if _visit_id(entry) else entry.path].append(entry)
    return list(occasions.values())


def _visit_id(entry: Entry) -> str | None:
    return answered_visit(entry.path.parent.name) if entry.from_the_door else None


def _item(survey: Survey, entries: list[Entry]) -> Json:
    shown, root = next((entry for entry in entries if entry.used), entries[0]), survey.household.root
    return {
        "file": shown_path(shown.path, root / shown.path.relative_to(root).parts[0]),
        "visit": _visit_id(shown),
        "key": shown.key,
        "used": bool(shown.used),
        "spare": shown.is_spare,
        "disputed": shown.rival is not None and _visit_id(shown) is not None,
        "rival": shown.rival,
        "note": legible(shown.reason or shown.remark),
    }


def _recent_visits(page: Page, snapshot: Snapshot) -> dict[str | None, list[bool]]:
    """For each person, whether the door named them on each of their latest visits since they came into the gallery."""
    survey, by_id = page.survey, page.home.known_since()
    since = {name: by_id.get(each.id, math.inf) for name, each in survey.identities.items()} if survey else {}
    named: dict[str | None, list[bool]] = defaultdict(list)
    for visit in snapshot.visits.values():
        name = snapshot.person_of(visit) or ""
        if visit.time_s >= since.get(name, math.inf) and len(named[name]) < RECENT_VISITS and visit.reason != "picture":
            named[name].append(snapshot.names.now(visit.name, visit.time_s) == name)
    return named


def _summary(survey: Survey | None, name: str, named: list[bool]) -> Json:
    occasions = _occasions(survey, name)
    used = [entries[0] for entries in occasions if any(entry.used for entry in entries)]
    return {
        "name": name,
        "photographs": sum(not entry.from_the_door for entry in used),
        "answers": sum(entry.from_the_door for entry in used),
        "disputes": sum(entries[0].rival is not None for entries in occasions),
        "to_add": survey.household.to_add.get(name, "") if survey else "",
        "visits": len(named),
        "named": sum(named),
    }
