"""What Doorsight says. docs/events.md is the contract."""

from typing import Literal, get_args

import msgspec

EventType = Literal["recognized", "stranger", "unsure", "left", "frame"]
Reason = Literal["too_small", "too_dark", "turned_away", "blurred", "ambiguous"]
DROP_REASONS = (*get_args(Reason), "flicker", "never_moved", "repeat", "crowd")


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    event_type: EventType
    visit: str
    door: str
    name: str | None
    person: str | None
    confidence: float | None
    """The probability that a `recognized` or `stranger` verdict is right. On `frame` events, the RBF's confidence."""
    time: str
    """ISO 8601, with the local offset."""
    offset_s: float
    """The source's time when the decision was made."""
    seen_s: float
    box: tuple[int, int, int, int]
    """x, y, width and height of the face at `seen_s`, in the source's pixels."""
    reason: Reason | None = None
    """On `unsure` events only."""
    discarded: bool | None = None
    """On `frame` events only: this frame failed the confidence gate, and `name` is held over from earlier ones."""

    def to_json(self) -> bytes:
        """One line of UTF-8."""
        return msgspec.json.encode(self)
