"""Tells systemd that the daemon is ready, and that no door is stuck."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    """Does nothing outside a service."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._period_s = min(int(os.environ.get("WATCHDOG_USEC") or 20_000_000) / 4e6, 5)
        self._due_s, self._status = 0.0, ""

    def send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(), self._address)

    def set_status(self, status: str) -> None:
        if status != self._status:
            self._status = status
            self.send(f"STATUS={status}")

    def feed_watchdog(self) -> None:
        if self._address and (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + self._period_s
            self.send("WATCHDOG=1")
