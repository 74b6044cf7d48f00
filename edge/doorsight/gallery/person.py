"""A resident, as a gallery lists them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Person:
    name: str
    id: str
    files: int
    views: int
