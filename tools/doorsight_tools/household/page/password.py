"""The page's password: stored as a scrypt hash, and guessed at no more than a few times a minute."""

import threading
import time
import unicodedata
from collections import deque
from pathlib import Path

from werkzeug.security import check_password_hash, generate_password_hash

from doorsight.base.files import Output, marked
from doorsight.errors import DoorsightError

PREFIX = "doorsight-page-password "
HASH_FILE = Output("the page's password file", "FILE", marked(PREFIX.encode()))
SHORTEST = 8
WINDOW_S, TRIES_EACH, TRIES_IN_ALL = 60, 5, 20


def write_password(path: Path, password: str) -> None:
    if len(password) < SHORTEST:
        raise DoorsightError(f"that password is too short; use {SHORTEST} characters or more")
    HASH_FILE.write(path, f"{PREFIX}{generate_password_hash(_as_typed(password), 'scrypt')}\n".encode())


def _as_typed(password: str) -> str:
    """A phone and a terminal may compose an accent differently."""
    return unicodedata.normalize("NFC", password).encode(errors="replace").decode()


class TooManyTriesError(DoorsightError):
    pass


class Password:
    def __init__(self, path: Path) -> None:
        remedy = f"make it with `doorsight password {path}`"
        try:
            text = path.read_text("ascii", "replace").strip()
        except OSError as error:
            raise DoorsightError(f"cannot read {path}: {error.strerror}; {remedy}") from error
        if not text.startswith(f"{PREFIX}scrypt:"):
            raise DoorsightError(f"{path} holds no password hash; delete it, and {remedy}")
        self.hash = text.removeprefix(PREFIX)
        self._failures: deque[tuple[float, str]] = deque()
        self._turn = threading.Lock()

    def matches(self, guess: str, client: str) -> bool:
        with self._turn:  # also keeps scrypt's memory to one hash at a time
            while self._failures and self._failures[0][0] < time.monotonic() - WINDOW_S:
                self._failures.popleft()
            own = sum(address == client for _, address in self._failures)
            if own >= TRIES_EACH or len(self._failures) >= TRIES_IN_ALL:
                raise TooManyTriesError("Too many wrong passwords. Try again in a minute.")
            if not (right := check_password_hash(self.hash, _as_typed(guess))):
                self._failures.append((time.monotonic(), client))
            return right
