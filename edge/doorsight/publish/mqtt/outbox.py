"""Events that the broker has not yet confirmed. It knows no clock and no network."""

from collections import deque
from dataclasses import dataclass

LIVE_S = 10
"""An event that the broker does not have by then is no longer news."""
LAST_CALL_S = LIVE_S - 1
CAPACITY = 1000


@dataclass(frozen=True, slots=True)
class Message:
    payload: bytes
    born_s: float

    def left_s(self, now_s: float) -> float:
        return self.born_s + LIVE_S - now_s

    def is_live(self, now_s: float) -> bool:
        return now_s - self.born_s < LAST_CALL_S


class Outbox:
    """The oldest are dropped first."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self.dropped = 0
        self._capacity = capacity
        self._waiting: deque[Message] = deque()
        self._sent: dict[int, Message] = {}

    def __len__(self) -> int:
        return len(self._waiting) + len(self._sent)

    def add(self, message: Message) -> None:
        self._waiting.append(message)
        self._trim()

    def has_live(self, now_s: float) -> bool:
        return bool(self._waiting) and self._waiting[-1].is_live(now_s)

    def take_live(self, now_s: float) -> Message | None:
        """The oldest that is still live. It goes ahead of the backlog."""
        if not self.has_live(now_s):
            return None
        message = next(message for message in self._waiting if message.is_live(now_s))
        self._waiting.remove(message)
        return message

    def take_stale(self, now_s: float) -> Message | None:
        return self._waiting.popleft() if self._waiting and not self._waiting[0].is_live(now_s) else None

    def sent(self, message: Message, answer_id: int) -> None:
        self._sent[answer_id] = message

    def answered(self, answer_id: int, refused: bool) -> None:
        if self._sent.pop(answer_id, None) and refused:
            self.dropped += 1

    def recall(self) -> None:
        """The connection is over: what it did not confirm must be sent again."""
        self._waiting = deque(sorted([*self._sent.values(), *self._waiting], key=lambda message: message.born_s))
        self._sent.clear()
        self._trim()

    def _trim(self) -> None:
        while len(self._waiting) > self._capacity:
            self._waiting.popleft()
            self.dropped += 1
