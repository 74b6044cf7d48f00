"""What runs on the laptop: building, evaluating and reviewing galleries."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from doorsight.gallery.file import Gallery
    from doorsight.vision.kinds import EngineName, FrameFeatures

__all__ = ["build_gallery"]


def build_gallery(
    people: str | PathLike[str],
    output: str | PathLike[str],
    *,
    engine: "EngineName" = "hybrid",
    features: "FrameFeatures" = "gabor",
    models: str | PathLike[str] | None = None,
    empty: bool = False,
    drop_people: bool = False,
) -> "Gallery":
    """As `doorsight build`: write the gallery of a people folder to `output`, and return it.

    It raises `DoorsightError` in place of asking, unless `drop_people` lets it replace a gallery that holds others.
    The build's warnings go to the logger `doorsight_tools`.
    """
    from doorsight_tools.household.library import build

    return build(Path(people), Path(output), engine, features, models, empty, drop_people)
