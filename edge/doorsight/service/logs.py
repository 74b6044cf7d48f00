"""Log lines, which say whose they are when a process has several doors or cameras."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PREFIX = ContextVar("prefix", default="")


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_prefix)
    logging.basicConfig(format="%(levelname)s %(prefix)s%(message)s", handlers=[handler])
    logging.getLogger("doorsight").setLevel(level.upper())


@contextmanager
def speaking_of(subject: str) -> Iterator[None]:
    """It also covers threads that are started within it on a copy of the context."""
    token = _PREFIX.set(subject and f"{subject}: ")
    try:
        yield
    finally:
        _PREFIX.reset(token)


def _add_prefix(record: logging.LogRecord) -> bool:
    record.prefix = _PREFIX.get()
    return True
