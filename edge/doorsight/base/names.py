"""The rule for people's names, and their ids: legal in a topic, and distinct for distinct names."""

import hashlib
import re
import unicodedata

from anyascii import anyascii

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def normalised(name: str) -> str:
    """macOS stores `ë` as two code points and others as one. It is the same name, as it is with a stray space."""
    return unicodedata.normalize("NFC", name).strip() or name


def person_id(name: str) -> str:
    name = normalised(name)
    readable = "-".join(re.findall(r"[a-z0-9]+", anyascii(name).lower()))[:32].rstrip("-") or "person"
    return f"{readable}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:4]}"


def name_fault(name: str) -> str:
    """Why this cannot be a person's name, typed or as a folder's; empty if it can."""
    if not name.strip():
        return "it is empty"
    if legible(name) != name:
        return "it holds a control character, or is not UTF-8"
    if "/" in name or "\\" in name:
        return "it holds a slash"
    if name.startswith("."):
        return "a folder whose name starts with a dot is hidden"
    return ""


def spelling_key(name: str) -> str:
    """Equal for what is plainly one name: `anna  lee` and `Anna Lee`."""
    return " ".join(normalised(name).casefold().split())


def likeness_key(name: str) -> str:
    """Equal for what may be one name, or two: `Zoe` and `Zoë`."""
    letters = unicodedata.normalize("NFKD", spelling_key(name))
    return "".join(letter for letter in letters if letter.isalnum()) or letters


def legible(text: str) -> str:
    """With escapes in place of what a terminal would obey, and of bytes that are not UTF-8."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
