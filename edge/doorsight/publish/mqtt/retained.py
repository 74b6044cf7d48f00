"""What the broker should be holding, and which of it has yet to be sent."""

ONLINE, OFFLINE = b"online", b"offline"


class Retained:
    """An empty payload takes a topic back."""

    def __init__(self) -> None:
        self.values: dict[str, bytes] = {}
        self.unsent: dict[str, None] = {}

    def set(self, topic: str, payload: bytes) -> None:
        if self.values.get(topic) != payload:
            self.values[topic], self.unsent[topic] = payload, None

    def resend(self) -> None:
        """Discovery first, so that Home Assistant has the entities that the rest is about."""
        self.unsent = dict.fromkeys(sorted(self.values, key=lambda topic: not topic.endswith("/config")))

    def take_unsent(self, but: str | None = None) -> list[tuple[str, bytes]]:
        messages = [(topic, self.values[topic]) for topic in self.unsent if topic != but]
        for topic, payload in messages:
            del self.unsent[topic]
            if not payload:
                del self.values[topic]
        return messages
