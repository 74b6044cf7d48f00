"""Events that the broker has not yet confirmed. It knows no clock and no network."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

LIVE_S = 10
"""An event that the broker does not have by then is no longer news."""
LAST_CALL_S = LIVE_S - 1
CAPACITY = 1000


@dataclass(frozen=True, slots=True)
class Message:
    payload: bytes
    born_s: float
    """When it was due, which is earlier than it came if the process was held up."""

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
        return any(message.is_live(now_s) for message in reversed(self._waiting))

    def take_live(self, now_s: float) -> Message | None:
        """The first that is still live. It goes ahead of the backlog."""
        return self._take(message for message in self._waiting if message.is_live(now_s))

    def take_stale(self, now_s: float) -> Message | None:
        return self._take(message for message in self._waiting if not message.is_live(now_s))

    def sent(self, message: Message, answer_id: int) -> None:
        self._sent[answer_id] = message

    def answered(self, answer_id: int, refused: bool) -> None:
        if self._sent.pop(answer_id, None) and refused:
            self.dropped += 1

    def recall(self) -> None:
        """The connection is over: what it did not confirm must be sent again."""
        self._waiting = deque([*self._sent.values(), *self._waiting])
        self._sent.clear()
        self._trim()

    def _take(self, candidates: Iterator[Message]) -> Message | None:
        if message := next(candidates, None):
            self._waiting.remove(message)
        return message

    def _trim(self) -> None:
        while len(self._waiting) > self._capacity:
            self._waiting.popleft()
            self.dropped += 1
