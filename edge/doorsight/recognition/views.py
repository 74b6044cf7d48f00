"""A view of a face, and the set of them that a visit gathers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from doorsight.base.arrays import Array, unit
from doorsight.recognition import tunables

Cover = Literal["eyes", "mouth"]


@dataclass(frozen=True, eq=False)
class View:
    features: Array
    """Whitened, less what all views of this kind have in common, and of length 1."""
    quality: float
    """How much it tells of who this is: 0 for no face at all, and 1 for an ordinary photograph."""
    cover: Cover | None = None
    camera: int = 0


class ViewSet:
    """Views of one occasion, pooled so that what they share counts once.

    Views that are alike divide one weight between them. Views that differ, as those of a turning head do, cancel each
    other's errors: their sum is shorter, so more of it is the person, and the set's quality is above any one's.
    A poorer view mostly repeats its camera's better one, so it counts for little. Cameras count by their best.
    """

    def __init__(self, views: Sequence[View] = ()) -> None:
        self.views, self.direction, self.quality = list(views), np.empty(0, np.float32), 0.0
        if views:
            features = np.array([view.features for view in views])
            qualities = np.array([max(view.quality, 0.01) for view in views], np.float32)
            cameras = np.array([view.camera for view in views])
            best = (qualities * (cameras[:, None] == cameras)).max(1)
            alike = features @ features.T + np.eye(len(views), dtype=np.float32)
            shares = np.linalg.solve(alike, qualities**3 / best**2)
            self._weights = np.maximum(shares, 0) / shares.max()
            total = self._weights @ features
            self.direction, self.quality = unit(total), float(self._weights @ qualities / np.linalg.norm(total))

    def __len__(self) -> int:
        return len(self.views)

    def plus(self, views: Sequence[View]) -> "ViewSet":
        """Beyond `SET_SIZE`, those that count least are let go."""
        pooled = ViewSet([*self.views, *views])
        if len(pooled) <= tunables.SET_SIZE:
            return pooled
        return ViewSet([pooled.views[index] for index in np.argsort(-pooled._weights)[: tunables.SET_SIZE]])
