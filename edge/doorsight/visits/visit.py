"""One person's stay in view, and what has been decided about it."""

import math
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from doorsight.gallery.file import Person
from doorsight.recognition.views import FAIR_QUALITY, GOOD_QUALITY, ViewChooser, ViewSet
from doorsight.vision.faces import Box
from doorsight.visits.matcher import Match

Verdict = Literal["recognized", "stranger", "unsure"]

STRANGER_QUALITY, EARLY_STRANGER_PROBABILITY = 0.48, 0.93
GOOD_VIEW_S = 1.3
UNLIKE_FACTOR = 0.25
PROMISING_SCORE_GAP = 1.3


@dataclass(eq=False)
class Visit:
    first_s: float
    tracked_s: float
    seen_s: float
    box: Box
    """With `seen_s`, the last sighting of the whole face. It may have been tracked in part since."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    views: ViewSet = field(default_factory=ViewSet)
    chooser: ViewChooser = field(default_factory=ViewChooser)
    match: Match | None = None
    good_since_s: float = math.inf
    verdict: Verdict | None = None
    person: Person | None = None
    confidence: float | None = None
    announced: bool = False
    """False with a verdict means a reflection, or someone who was here a moment ago."""
    _had_narrow_chance: bool = False

    def note(self, time_s: float, quality: float) -> None:
        self.tracked_s = time_s
        if quality >= GOOD_QUALITY:
            self.good_since_s = min(self.good_since_s, time_s)

    def without_views(self) -> "Visit":
        """What still holds under another gallery, whose features may be of another kind."""
        return replace(self, views=ViewSet(), match=None)

    def is_promising(self, threshold: float) -> bool:
        return self.match is None or self.match.scores.max() > threshold - PROMISING_SCORE_GAP

    def name_due(self, over: bool) -> int | None:
        """The resident to name now. A narrow match gets one chance: when the views settle, or else at the end."""
        narrow_will_do = not self._had_narrow_chance and (over or self.chooser.has_settled(self.tracked_s))
        self._had_narrow_chance |= narrow_will_do
        return self.match.named if self.match and (self.match.clear or narrow_will_do) else None

    def is_stranger(self, match: Match, over: bool) -> bool:
        """While the visit lasts a better view may come, so the word waits for a spell of good ones."""
        if over:
            return self.views.quality >= STRANGER_QUALITY and match.stranger_probability >= match.stranger_bar
        in_good_view = self.views.quality >= GOOD_QUALITY - 0.05 and self.tracked_s - self.good_since_s >= GOOD_VIEW_S
        return in_good_view and match.stranger_probability >= max(EARLY_STRANGER_PROBABILITY, match.stranger_bar)

    def doubts(self, others: Iterable["Visit"], same_face: float) -> dict[Person, float]:
        """Factors on the odds of residents who were just seen, in this light, with a face unlike this one."""
        factors = {}
        for other in others:
            if other.person and other.views and self.views.quality >= STRANGER_QUALITY:
                likeness = self.views.likeness(other.views) / same_face
                together = min(self.tracked_s, other.tracked_s) > max(self.first_s, other.first_s)
                if together and likeness < 0.8 and self.views.quality >= FAIR_QUALITY:
                    factors[other.person] = 0.0
                elif likeness < 0.5:
                    factors[other.person] = UNLIKE_FACTOR
        return factors

    def repeats(self, others: Iterable["Visit"], same_face: float) -> bool:
        """Whether one of `others` shows the same face, and has been or will be announced in place of this one."""
        return bool(self.views) and any(
            (other.announced or (other.verdict is None and other.box.size > self.box.size))
            and self.views.likeness(other.views) >= same_face
            for other in others
            if other is not self and other.views
        )
