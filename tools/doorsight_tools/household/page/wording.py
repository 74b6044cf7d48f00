"""What the door decided about a visit, and why, in a householder's words."""

from doorsight_tools.gallery.enrolment.folder import STRANGERS
from doorsight_tools.household.page.visit_index import VisitFacts

WORTH_SAYING, LIKELY, SURE = 0.1, 0.5, 0.999
REASONS = {
    "too_small": "The face was too small to be sure of. They may have stayed far from the camera.",
    "too_dark": "It was too dark to be sure.",
    "turned_away": "They did not face the camera for long enough.",
    "blurred": "The face was too blurred to be sure of.",
    "covered": "Something hid part of the face, such as a mask, a scarf or sunglasses.",
    "picture": "This looked like a photograph or a screen, not a living face, so it got no name.",
}


def resembles(visit: VisitFacts) -> str | None:
    """The resident who is worth showing beside it, by their name at the time."""
    # Only a visit that version 0.1 recorded can be nearest to the strangers.
    near = visit.verdict == "unsure" and visit.nearest != STRANGERS and visit.nearest_probability >= WORTH_SAYING
    return visit.name or (visit.nearest if near else None)


def explain(visit: VisitFacts, like: str | None) -> str:
    """`like` is whom it `resembles`, by their name now."""
    if visit.verdict == "recognized":
        strength = "a very close match" if visit.nearest_probability >= SURE else "a close enough match"
        return f"The face was {strength} to {like}’s pictures."
    if visit.verdict == "stranger":
        return "The face was clear enough to tell, and like nobody who lives here."
    if visit.teaches and not visit.nearest:
        return "The door knew nobody yet."
    if visit.reason in REASONS:
        hint = f"{'Probably' if visit.nearest_probability >= LIKELY else 'Possibly'} {like}."
        return f"{REASONS[visit.reason]} {hint}" if like and visit.reason != "picture" else REASONS[visit.reason]
    if not visit.teaches:
        return "The door got no good look at the face."
    if like:
        how = "much" if visit.nearest_probability >= LIKELY else "a little"
        return f"It looked {how} like {like}, but not enough to be sure."
    return "It was not like anybody who lives here, but not different enough to call a stranger."
