"""An MQTT 3.1.1 broker inside this process, on loopback, and a subscriber to listen with."""

import asyncio
import logging
import queue
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from doorsight.errors import DoorsightError

HOST = "127.0.0.1"
TIMEOUT_S = 10


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Yields the port."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it reports the daemon's offer of MQTT 5 as a fault
    port, loop = free_port(), asyncio.new_event_loop()
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Broker:
        with warnings.catch_warnings(action="ignore"):
            broker = Broker(config)
        await broker.start()
        return broker

    threading.Thread(target=loop.run_forever, daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result(TIMEOUT_S)
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(TIMEOUT_S)
        loop.call_soon_threadsafe(loop.stop)


@contextmanager
def subscription(port: int, topic: str) -> Iterator[queue.Queue[MQTTMessage]]:
    messages: queue.Queue[MQTTMessage] = queue.Queue()
    subscribed, client = threading.Event(), Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe(topic, qos=1) and None
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _client, _data, message: messages.put(message)
    client.connect(HOST, port)
    client.loop_start()
    try:
        if not subscribed.wait(TIMEOUT_S):
            raise DoorsightError(f"the broker on port {port} did not answer; try again")
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()
