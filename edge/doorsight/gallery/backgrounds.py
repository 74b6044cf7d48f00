"""The background statistics that come with Doorsight."""

from functools import cache
from importlib.resources import files

from doorsight.base.packing import unpack
from doorsight.recognition.background import Background


@cache
def background(features: str) -> Background:
    return unpack((files("doorsight_models") / f"{features}.background").read_bytes(), Background)
