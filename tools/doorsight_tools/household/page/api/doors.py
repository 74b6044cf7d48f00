"""The Doors tab. A live picture passes through, and is kept nowhere."""

from pathlib import Path

import flask
import msgspec

from doorsight.errors import DoorsightError
from doorsight.settings import Settings, checked_settings
from doorsight_tools.aiming import advice
from doorsight_tools.household.page.api.messages import Json
from doorsight_tools.household.page.state import Page

VIEW_WIDTH = 800


def add_routes(routes: flask.Blueprint, page: Page) -> None:
    @routes.get("/api/doors")
    def doors() -> Json:
        checksum, sites = page.home.checksum(), []
        for site in page.sites:
            statuses = site.doors()
            found = [
                msgspec.to_builtins(door)
                | {
                    "current": door.checksum == checksum,
                    "error": door.error if door.refused == checksum else None,
                    "elsewhere": not site.name and Path(door.gallery).resolve() != page.home.gallery.resolve(),
                }
                for door in statuses or []
            ]
            if site.name or found or site.fault:
                sites.append({"name": site.name, "asking": statuses is None, "fault": site.fault, "doors": found})
        return {"sites": sites}

    @routes.get("/api/view")
    def view() -> Json:
        """With the advice for a region, which may be one that is still being dragged."""
        asked = flask.request.args
        site = next((site for site in page.sites if site.name == asked.get("site", "")), None) or flask.abort(404)
        shares = msgspec.json.decode(asked.get("region", "[0, 0, 1, 1]"), type=tuple[float, float, float, float])
        region = checked_settings(Settings(region=shares)).region
        if not (live := site.view.frame(asked.get("door", ""), asked.get("camera", 0, int), VIEW_WIDTH)):
            raise DoorsightError("the camera gives no picture just now")
        found = {key: msgspec.to_builtins(getattr(live, key)) for key in ("jpeg", "size", "faces")}
        return found | {"advice": advice(live.image(), live.faces, region, size=live.size)}
