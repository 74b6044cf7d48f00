"""Ids for people: legal in a topic, distinct for distinct names, and the same in every build."""

import hashlib
import re
import unicodedata

from anyascii import anyascii


def normalised(name: str) -> str:
    """macOS stores `ë` as two code points and others as one. It is the same name, as it is with a stray space."""
    return unicodedata.normalize("NFC", name).strip() or name


def person_id(name: str) -> str:
    name = normalised(name)
    readable = "-".join(re.findall(r"[a-z0-9]+", anyascii(name).lower()))[:32].rstrip("-") or "person"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:4]}"
