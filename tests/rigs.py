"""Real brokers, cameras on loopback, and a daemon to run against them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
import uuid
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import jsonschema
import msgspec
import pytest
from paho.mqtt.client import Client, MQTTv5, MQTTv311, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from doorsight.capture.recorded import VideoFile
from doorsight.events import Event
from doorsight_tools.simulation.demo.broker import HOST, embedded_broker, free_port
from support import BIN, ROOT

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs" / "event.schema.json").read_text()))
PROGRAMS = f"{os.environ['PATH']}:/usr/sbin"


def program(name):
    return shutil.which(name, path=PROGRAMS) or pytest.skip(f"needs {name}")


def wait_for(condition, timeout_s=40):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "the condition never held"
        time.sleep(0.02)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def parsed(lines):
    """Events, each held to the documented schema."""
    events = [json.loads(line) for line in lines]
    for event in events:
        SCHEMA.validate(event)
    return events


def of_type(events, event_type):
    return [event for event in events if event["event_type"] == event_type]


def an_event(person=None, **changes):
    event = Event(
        event_type="recognized" if person else "stranger",
        visit=uuid.uuid4().hex,
        door="front",
        name=person and person.name,
        person=person and person.id,
        confidence=0.9,
        time=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        offset_s=1,
        seen_s=1,
        box=(1, 2, 30, 40),
        company=(),
    )
    return msgspec.structs.replace(event, **changes)


class Server:
    def __init__(self, port, *command):
        self.port, self._command, self.process = port, command, None

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port))
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        yield
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def mosquitto(folder, *settings):
    """Not yet started. It has no persistence."""
    port, config = free_port(), folder / "mosquitto.conf"
    config.write_text("\n".join(["user root", f"listener {port} {HOST}", *(settings or ["allow_anonymous true"]), ""]))
    return Server(port, program("mosquitto"), "-c", config)


def rtsp_server(folder):
    port, config = free_port(), folder / "mediamtx.yml"
    others = "".join(f"{protocol}: no\n" for protocol in ("rtmp", "hls", "webrtc", "srt"))
    config.write_text(f"rtspAddress: {HOST}:{port}\nrtspTransports: [tcp]\n{others}paths: {{all_others: }}\n")
    return Server(port, program("mediamtx"), config)


@contextmanager
def any_broker(folder):
    """Yields the port of Mosquitto where it is installed, else of the embedded broker."""
    if shutil.which("mosquitto", path=PROGRAMS):
        with mosquitto(folder).start() as server:
            yield server.port
    else:
        with embedded_broker() as port:
            yield port


class Listener:
    """Keeps every message. With a name, it speaks MQTT 5 and the broker stores its session."""

    def __init__(self, port, name=""):
        self.messages, subscribed = [], threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, name, protocol=MQTTv5 if name else MQTTv311)
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.on_subscribe = lambda *_: subscribed.set()
        stored = Properties(PacketTypes.CONNECT)
        stored.SessionExpiryInterval = 600
        self.client.connect(HOST, port, **({"clean_start": False, "properties": stored} if name else {}))
        self.client.subscribe([("doorsight/#", 1), ("homeassistant/#", 1)])
        self.client.loop_start()
        assert subscribed.wait(20)

    def on(self, topic, door="front"):
        topic = topic if topic.startswith(("homeassistant/", "doorsight/")) else f"doorsight/{door}/{topic}"
        return [message for message in self.messages if topic_matches_sub(topic, message.topic)]

    def payloads(self, topic, door="front"):
        return [bytes(message.payload) for message in self.on(topic, door)]

    def events(self, door="front"):
        return parsed(self.payloads("event", door))

    def wait_for_status(self, status, door="front"):
        wait_for(lambda: self.payloads("status", door)[-1:] == [status.encode()])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()


class RunningDaemon:
    def __init__(self, folder, *arguments, env=None, stdout=None):
        """Rendered visitors are photographs, so the picture check is off unless `env` says otherwise."""
        folder.mkdir(exist_ok=True)
        self._out, self._err = folder / "out.jsonl", folder / "err.txt"
        env = {"DOORSIGHT_PICTURE_CHECK": "false"} | (env or {})
        environment = os.environ | {key: str(value) for key, value in env.items()}
        with self._out.open("w") as out, self._err.open("w") as err:
            command = [BIN / "doorsightd", *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=stdout or out, stderr=err, env=environment)

    @property
    def events(self):
        return parsed(self._out.read_bytes().split(b"\n")[:-1])

    @property
    def log(self):
        return self._err.read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(40)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        print(self.log)


def frames_of(clip):
    with closing(VideoFile(clip, 10)) as video:
        return [frame.image for frame in video.frames()]


class MotionJpegCamera:
    """Loops over `pictures` ten times a second. While `stalled` it keeps its connections and sends nothing."""

    def __init__(self, pictures):
        self.pictures, self.stalled, self.unplugged = pictures, False, False
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if camera.unplugged:
                    return self.send_error(503)
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
                self.end_headers()
                with suppress(OSError):
                    camera._send_to(self.wfile)
                return None

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://{HOST}:{self.port}/video"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def _send_to(self, connection):
        number = 0
        while not self.unplugged:
            if not self.stalled:
                jpeg = cv2.imencode(".jpg", self.pictures[number % len(self.pictures)])[1].tobytes()
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                connection.write(head + jpeg + b"\r\n")
                number += 1
            time.sleep(0.1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplugged = True
        self._server.shutdown()
        self._server.server_close()
