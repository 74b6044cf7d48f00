"""A build with nobody to ask, for `doorsight_tools.build_gallery`."""

import logging
import os
from pathlib import Path
from typing import get_args

from doorsight.errors import DoorsightError
from doorsight.gallery.file import GALLERY, Gallery
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.household.home import Home, Recipe

log = logging.getLogger("doorsight_tools")


def build(
    people: Path,
    output: Path,
    engine: EngineName,
    features: FrameFeatures,
    models: str | os.PathLike[str] | None,
    empty: bool,
    drop_people: bool,
) -> Gallery:
    for choice, choices in ((engine, get_args(EngineName)), (features, get_args(FrameFeatures))):
        if choice not in choices:
            raise DoorsightError(f"{choice!r} is not known; choose {' or '.join(choices)}")
    GALLERY.check(output)
    models = models or os.environ.get("DOORSIGHT_MODELS")
    home = Home(people, output, recipe=Recipe(engine, features, Path(models) if models else None))
    survey = home.survey(may_be_empty=empty)
    survey.household.refuse_the_unusable()
    proposal = home.propose(survey)
    if proposal.lost and not drop_people:
        raise DoorsightError(f"{output} would lose {', '.join(proposal.lost)}; pass drop_people=True if that is meant")
    for warning in [*survey.household.warnings, *proposal.setbacks]:
        log.warning("%s", warning)
    home.adopt(proposal)
    return Gallery.load(output)
