"""Doorsight tells a household who came to the door. docs/library.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from doorsight.doorway import Doorway
    from doorsight.errors import DoorsightError
    from doorsight.events import Event
    from doorsight.gallery.file import Gallery
    from doorsight.settings import Settings
    from doorsight.stills import Identification

__all__ = ["DoorsightError", "Doorway", "Event", "Gallery", "Identification", "Settings"]

_MODULES = dict(zip(__all__, ("errors", "doorway", "events", "gallery.file", "stills", "settings"), strict=True))


def __getattr__(name: str) -> Any:
    """Imports wait until they are needed, so that the commands can set up threading before numpy loads."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"doorsight.{_MODULES[name]}"), name)
