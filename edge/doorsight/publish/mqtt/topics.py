"""The names of one door's topics. docs/events.md describes them."""


class Topics:
    def __init__(self, door: str, discovery_prefix: str) -> None:
        root = f"doorsight/{door}"
        self.event, self.backlog, self.frame = f"{root}/event", f"{root}/backlog", f"{root}/frame"
        self.status, self.health, self.snapshot = f"{root}/status", f"{root}/health", f"{root}/snapshot"
        self.last_visitor, self._last_seen = f"{root}/last_visitor", f"{root}/last_seen"
        self.discovery = f"{discovery_prefix}/device/doorsight_{door}/config"
        self.birth = f"{discovery_prefix}/status"

    def last_seen(self, who: str) -> str:
        """`who` is a person's id, or `stranger`, which no id can be."""
        return f"{self._last_seen}/{who}"
