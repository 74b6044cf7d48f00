"""Puts a gallery together from people's samples."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib.metadata import version

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.base.names import person_id
from doorsight.gallery.file import Gallery
from doorsight.gallery.person import Person
from doorsight.recognition.background import Background
from doorsight.vision.engine import EngineParts
from doorsight_tools.gallery.training.cohort import fit_templates
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.gallery.training.rbf import RBF, cluster_means
from doorsight_tools.models import pretrained

CENTRES_PER_PERSON, CENTRES_FOR_STRANGERS = 10, 200
WIDTH = 1.0
"""Features have length 1, so that a stranger is about √2 from every centre."""
NOBODY_PATTERNS = 300


def assemble(
    people: Mapping[str, Album], strangers: Sequence[Album], parts: EngineParts, ids: Mapping[str, str] | None = None
) -> Gallery:
    """`ids` holds the id of anyone whose id does not follow from their name."""
    albums = [*people.values(), *strangers]
    background, frame_background = pretrained.background(parts.view_features), pretrained.background(parts.features)
    frames = [frame_background.whitening(np.array([sample.frame for sample in album.samples])) for album in albums]
    return Gallery(
        people=tuple(
            Person(name, (ids or {}).get(name) or person_id(name), len(album.occasions), len(album.samples))
            for name, album in people.items()
        ),
        built_at=datetime.now().astimezone().isoformat(timespec="seconds"),
        built_by=f"Doorsight {version('doorsight')}",
        engine=parts,
        background=background,
        templates=fit_templates(albums, len(people), background),
        frame_rbf=train_labeller(frames, len(people), frame_background).to_onnx(),
        frame_whitening=frame_background.whitening,
    )


def train_labeller(patterns: Sequence[Array], residents: int, background: Background) -> RBF:
    """An output for each resident, then one for all the faces never to name. Anybody else should give zeros."""
    classes = list(patterns[:residents])
    centres = [cluster_means(group, CENTRES_PER_PERSON) for group in classes]
    if patterns[residents:]:
        classes.append(np.vstack(patterns[residents:]))
        centres.append(cluster_means(classes[-1], CENTRES_FOR_STRANGERS))
    # Whitened faces are spread about evenly in all directions, so random ones stand in for strangers.
    nobody = unit(np.random.default_rng(0).standard_normal((NOBODY_PATTERNS, background.offsets.shape[1]), np.float32))
    labels = np.array([label for label, group in enumerate(classes) for _ in group], int)
    targets = np.vstack([np.eye(residents + 1)[labels], np.zeros((len(nobody), residents + 1))])
    # A unit at the origin is equally far from every pattern, and takes out what all faces have in common.
    units = np.vstack([*map(unit, centres), np.zeros_like(nobody[:1])])
    return RBF.train(np.vstack([*classes, nobody]), targets, units, np.full(len(units), WIDTH))
