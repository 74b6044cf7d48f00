"""What Doorsight says. docs/events.md is the contract."""

from typing import Literal, get_args

import msgspec

EventType = Literal["recognized", "stranger", "unsure", "waiting", "left", "frame"]
Verdict = Literal["recognized", "stranger", "unsure"]
Reason = Literal["too_small", "too_dark", "turned_away", "blurred", "covered", "picture", "ambiguous"]
DROP_REASONS = (*get_args(Reason), "flicker", "never_moved", "repeat", "crowd")


class Presence(msgspec.Struct, frozen=True, kw_only=True):
    """Somebody who is, or was, in view."""

    visit: str
    verdict: Verdict | None
    """None while it is undecided."""
    name: str | None
    person: str | None


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    event_type: EventType
    visit: str
    door: str
    name: str | None
    person: str | None
    confidence: float | None
    """The probability that a `recognized` or `stranger` verdict is right. On `frame` events, the RBF's confidence."""
    time: str
    """When it happened, which for `left` is the last sight. ISO 8601, with the local offset."""
    offset_s: float
    """The source's time when the decision was made."""
    seen_s: float
    box: tuple[int, int, int, int]
    """x, y, width and height of the face at `seen_s`, in the source's pixels."""
    camera: int = 0
    """Which of the door's sources `box` is in, counted from 0."""
    reason: Reason | None = None
    """On `unsure` events only."""
    discarded: bool | None = None
    """On `frame` events only: this frame failed the confidence gate, and `name` is held over from earlier ones."""
    live: bool | msgspec.UnsetType | None = msgspec.UNSET
    """On `recognized` only: True if the picture check saw a living face, and None if it could not tell."""
    verdict: Verdict | msgspec.UnsetType | None = msgspec.UNSET
    """On `waiting` and `left`: the visit's latest verdict, or None if it has had none."""
    duration_s: float | None = None
    """On `waiting` and `left`: from the first sight to `seen_s`."""
    approached: bool | None = None
    """On `left` only: whether they came up to the door, and did not only pass by."""
    company: tuple[Presence, ...] | None = None
    """On all but `frame`: the others who have been in view together with this visitor."""
    stranger_id: str | None = None
    stranger_visits: int | None = None
    """With `remember_strangers_s`: a stranger's anonymous id, and how many visits have had it."""

    def to_json(self) -> bytes:
        """One line of UTF-8."""
        return msgspec.json.encode(self)
