"""Anonymous ids for strangers who come back. Nothing of this is written anywhere."""

import math
import uuid
from collections import deque
from dataclasses import dataclass

from doorsight.recognition import tunables
from doorsight.recognition.matcher import Matcher
from doorsight.recognition.views import ViewSet


@dataclass(frozen=True, eq=False)
class _Stranger:
    id: str
    visits: int
    views: ViewSet
    seen_s: float


class ReturningStrangers:
    def __init__(self, matcher: Matcher, memory_s: float, bound: float) -> None:
        """A stranger needs the same odds, `bound`, to keep an id as a resident does to get a name."""
        self._matcher, self._memory_s, self._bound = matcher, memory_s, bound
        self._known: deque[_Stranger] = deque(maxlen=tunables.REMEMBERED_STRANGERS)

    def recall(self, views: ViewSet, now_s: float) -> tuple[str, int] | None:
        """The id and the count of visits, this one included."""
        if not self._memory_s:
            return None
        stranger = _Stranger(uuid.uuid4().hex[:8], 1, views, now_s)
        ratios = self._matcher.compare(views, [known.views for known in self._known], same_day=False)
        if len(ratios) and ratios.max() - math.log(len(ratios)) >= self._bound:
            known = self._known[int(ratios.argmax())]
            self._known.remove(known)
            stranger = _Stranger(known.id, known.visits + 1, known.views.plus(views.views), now_s)
        self._known.append(stranger)
        return stranger.id, stranger.visits

    def forget(self, now_s: float) -> None:
        while self._known and now_s - self._known[0].seen_s > self._memory_s:
            self._known.popleft()
