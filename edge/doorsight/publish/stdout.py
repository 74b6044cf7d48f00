"""Events on standard output, a whole line at a time from any thread."""

import os
import threading

from doorsight.errors import DoorsightError
from doorsight.events import Event

STANDARD_OUTPUT = 1


class StandardOutput:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failure: OSError | None = None

    def publish(self, event: Event) -> None:
        line = event.to_json() + b"\n"
        with self._lock:
            try:
                while line:
                    line = line[os.write(STANDARD_OUTPUT, line) :]
            except OSError as error:
                self._failure = error

    def check(self) -> None:
        """A failure to print waits for this call, so that it cannot keep any event from the broker."""
        if self._failure:
            raise DoorsightError(f"cannot write events to standard output ({self._failure.strerror}); check its reader")
