"""What every tab shows: whether anything has changed, and how the gallery stands."""

from functools import lru_cache

import flask
import msgspec

from doorsight.base.names import legible
from doorsight_tools.household.page.access import csrf_token
from doorsight_tools.household.page.api.messages import Json, body
from doorsight_tools.household.page.sites import RemoteSite
from doorsight_tools.household.page.state import Page, Snapshot

MOST_PROBLEMS = 3


class _Settlement(msgspec.Struct):
    number: int
    accept: bool


def add_routes(routes: flask.Blueprint, page: Page) -> None:
    @lru_cache(maxsize=1)
    def counts(snapshot: Snapshot) -> Json:
        visits = snapshot.visits.values()
        return {
            "doors": sorted({visit.door for visit in visits}),
            "unnamed": sum(visit.name is None and snapshot.waits(visit) for visit in visits),
        }

    @routes.get("/api/state")
    def state() -> Json:
        snapshot, survey, home = page.snapshot(), page.survey, page.home
        faults = [page.survey_fault, *(site.problem for site in page.remote), *snapshot.problems[:MOST_PROBLEMS]]
        checksum = home.checksum()
        entries = survey.household.entries if survey else []
        return counts(snapshot) | {
            "version": f"{snapshot.version} {survey and survey.signature} {page.surveying}",
            "token": csrf_token(),
            "people": snapshot.people,
            "disputes": len({entry.occasion for entry in entries if entry.rival is not None}),
            "gallery": "absent" if not checksum else "current" if home.is_up_to_date(snapshot.signature) else "stale",
            "hosts": [_standing(site, checksum) for site in page.remote],
            "update": msgspec.to_builtins(page.updater.update),
            "problems": [legible(fault) for fault in faults if fault],
        }

    @routes.post("/api/update")
    def update() -> Json:
        page.updater.start()
        return {"number": page.updater.update.number}

    @routes.post("/api/update/settle")
    def settle() -> Json:
        settlement = body(_Settlement)
        page.updater.settle(settlement.number, settlement.accept)
        return {}


def _standing(site: RemoteSite, checksum: str | None) -> str:
    doors = site.doors()
    if site.unreachable or site.fault:
        return "unreachable"
    if not doors:
        return "asking" if doors is None else "stopped"
    return "current" if all(door.checksum == checksum for door in doors) else "different"
