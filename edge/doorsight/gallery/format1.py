"""Migrates a gallery of format 1. Its people, networks and RBF are kept, and its calibration gives way to today's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.base.packing import unpack
from doorsight.gallery.backgrounds import background
from doorsight.gallery.person import Person
from doorsight.recognition.background import Whitening
from doorsight.recognition.evidence import Cohort, face_gaussians, pooled_correlation
from doorsight.recognition.gaussian import Gaussians
from doorsight.recognition.matcher import Templates
from doorsight.vision.engine import EngineParts

CHANCE_SCORE = 0.5
"""Format 1 took nothing off a score for a cohort's mean up to this."""


@dataclass(frozen=True)
class _Background:
    whitening: Whitening


@dataclass(frozen=True)
class _Roster:
    models: Gaussians
    photographs: Array
    kinship: float
    spread: float


@dataclass(frozen=True)
class _Gallery:
    people: tuple[Person, ...]
    built_at: str
    built_by: str
    engine: EngineParts
    background: _Background
    roster: _Roster
    frame_rbf: bytes
    own_frame_whitening: Whitening | None


def migrated_fields(body: bytes) -> dict[str, Any]:
    old = unpack(body, _Gallery)
    today, roster = background(old.engine.view_features), old.roster
    correlations = np.array([pooled_correlation(np.full(int(count), today.photograph)) for count in roster.photographs])
    templates = Templates(
        face_gaussians(unit(roster.models.means), correlations),
        len(old.people),
        Cohort(roster.kinship - CHANCE_SCORE, roster.spread),
        np.linalg.lstsq(today.whitening.matrix, old.background.whitening.matrix, rcond=None)[0],
    )
    kept = {key: getattr(old, key) for key in ("people", "built_at", "built_by", "engine", "frame_rbf")}
    return kept | {
        "background": today,
        "templates": templates,
        "frame_whitening": old.own_frame_whitening or old.background.whitening,
    }
