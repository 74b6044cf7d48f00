"""Standard output, and the broker if one is set."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from doorsight.errors import DoorsightError
from doorsight.events import Event
from doorsight.gallery.file import Person
from doorsight.settings import Settings

if TYPE_CHECKING:
    from doorsight.publish.mqtt.publisher import MqttPublisher

STANDARD_OUTPUT = 1


class Outputs:
    def __init__(self, settings: Settings, people: Sequence[Person]) -> None:
        self._frames = settings.frames
        self._failure: OSError | None = None
        self.mqtt: MqttPublisher | None = None
        if settings.mqtt:
            from doorsight.publish.mqtt import publisher as mqtt

            self.mqtt = mqtt.MqttPublisher(settings, people)

    def publish(self, events: Sequence[Event]) -> None:
        for event in events:
            if self._frames or event.event_type != "frame":
                if self.mqtt:
                    self.mqtt.publish(event)
                self._print(event.to_json() + b"\n")

    def check(self) -> None:
        """A failure to print waits for this call, so that it cannot keep any event from the broker."""
        if self._failure:
            raise DoorsightError(f"cannot write events to standard output ({self._failure.strerror}); check its reader")

    def close(self) -> None:
        if self.mqtt:
            self.mqtt.close()

    def _print(self, line: bytes) -> None:
        try:
            while line:
                line = line[os.write(STANDARD_OUTPUT, line) :]
        except OSError as error:
            self._failure = error
