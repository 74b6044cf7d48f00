"""The names of one door's topics, and of those that all doors share. docs/events.md describes them."""

STRANGER = "stranger"
"""Stands where a person's id would. No id can be this, nor the last part of any of a door's own topics."""


class Topics:
    def __init__(self, door: str, discovery_prefix: str) -> None:
        self.root, self._devices = f"doorsight/{door}", f"{discovery_prefix}/device"
        root = self.root
        self.event, self.backlog, self.frame = f"{root}/event", f"{root}/backlog", f"{root}/frame"
        self.status, self.health, self.present = f"{root}/status", f"{root}/health", f"{root}/present"
        self.snapshot, self.last_visitor = f"{root}/snapshot", f"{root}/last_visitor"
        self.discovery = f"{self._devices}/doorsight_{door}/config"
        self.birth, self.any_status = f"{discovery_prefix}/status", "doorsight/+/status"

    def last_seen(self, who: str) -> str:
        return f"{self.root}/last_seen/{who}"

    def slot_picture(self, slot: int, visit: str) -> str:
        return f"{self.snapshot}/{slot}/{visit}"

    def slot_event(self, slot: int) -> str:
        return f"{self.root}/pictured/{slot}"

    def house_last_seen(self, who: str) -> str:
        return f"doorsight/last_seen/{who}"

    def house_discovery(self, who: str) -> str:
        return f"{self._devices}/doorsight-{who}/config"
