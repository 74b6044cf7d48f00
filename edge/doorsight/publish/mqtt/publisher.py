"""Publishes from a thread of its own, so that no state of the broker can hold up a frame."""

import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from doorsight.events import Event
from doorsight.gallery.file import Person
from doorsight.publish.mqtt.broker import Broker
from doorsight.publish.mqtt.outbox import LIVE_S, Message, Outbox
from doorsight.publish.mqtt.retained import OFFLINE, ONLINE, RetainedState
from doorsight.publish.mqtt.session import IN_FLIGHT, Answer, BrokerError, Session
from doorsight.publish.mqtt.topics import Topics
from doorsight.settings import Settings

log = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 0.5, 5.0
IDLE_S = 5
"""How long the thread sleeps when there is nothing to send: often enough for the keep-alive."""
CONNECT_WAIT_S = 3
FRAME_CAPACITY = 2000


class MqttPublisher:
    def __init__(self, settings: Settings, people: Sequence[Person]) -> None:
        self._broker, self._client_id = Broker.from_settings(settings), f"doorsight-{settings.door}"
        self._topics = Topics(settings.door, settings.discovery_prefix)
        self._outbox, self._retained = Outbox(), RetainedState(settings, self._topics, people)
        self._frames: deque[Message] = deque(maxlen=FRAME_CAPACITY)
        self._snapshots: deque[Message] = deque(maxlen=1)
        self._lock = threading.Lock()
        self._alarm, self._bell = socket.socketpair()
        self._alarm.setblocking(False)
        self._bell.setblocking(False)
        self._tried, self._closing = threading.Event(), threading.Event()
        self._connected = False
        self._reported: set[str] = set()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def start(self, wait: bool) -> None:
        """`wait` holds the caller for a moment, until the first attempt to connect has its outcome."""
        self._thread.start()
        if wait:
            self._tried.wait(CONNECT_WAIT_S)

    @property
    def waiting(self) -> int:
        return len(self._outbox)

    @property
    def dropped(self) -> int:
        return self._outbox.dropped

    def publish(self, event: Event) -> None:
        message, dropped = Message(event.to_json(), time.monotonic()), self.dropped
        with self._changing():
            if event.event_type == "frame":
                self._frames.append(message)
            else:
                self._outbox.add(message)
                self._retained.note(event)
        if self.dropped > dropped:
            self._report("events are being dropped, since the broker does not take them; standard output has them all")

    def publish_snapshot(self, jpeg: bytes) -> None:
        with self._changing():
            self._snapshots.append(Message(jpeg, time.monotonic()))

    def set_online(self, online: bool) -> None:
        with self._changing():
            self._retained.set(self._topics.status, ONLINE if online else OFFLINE)

    def set_health(self, report: bytes) -> None:
        with self._changing():
            self._retained.set(self._topics.health, report)

    def set_people(self, people: Sequence[Person]) -> None:
        with self._changing():
            self._retained.set_people(people)

    def close(self) -> None:
        """Deliver what is waiting, if the broker is there to take it, and go `offline`."""
        with self._changing():
            self._closing.set()
        self._thread.join(CONNECT_WAIT_S if self.waiting or self._connected else 0.1)
        if self._connected:
            self._thread.join(LIVE_S)
        if lost := self.waiting + self.dropped:
            log.warning("%d events never reached the broker; standard output has them all", lost)
        if not self._thread.is_alive():
            self._alarm.close()
            self._bell.close()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            yield
        with suppress(BlockingIOError):
            self._bell.send(b"\0")

    def _run(self) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            last_try, started_s = self._closing.is_set(), time.monotonic()
            try:
                with closing(Session.open(self._broker, self._client_id, (self._topics.status, OFFLINE))) as session:
                    return self._serve(session)
            except BrokerError as error:
                self._report(str(error))
            except Exception as error:  # paho raises many kinds on bytes that are not MQTT, and this thread must live
                self._report(f"cannot talk to the broker {self._broker} ({error!r}); check the port in mqtt")
            finally:
                if self._connected and time.monotonic() - started_s > LAST_RETRY_S:
                    retry_s = FIRST_RETRY_S
                with self._lock:
                    self._outbox.recall()
                self._connected = False
                self._tried.set()
            if last_try:
                return None
            self._closing.wait(retry_s)
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    def _serve(self, session: Session) -> None:
        log.info("connected to the broker %s with MQTT %s", self._broker, "5" if session.modern else "3.1.1")
        self._reported.clear()
        self._connected = True
        session.subscribe(self._retained.subscriptions())
        # What an earlier run retained comes first, so that it is read before it is replaced.
        session.ping()
        while session.unanswered:
            session.poll(IDLE_S)
        with self._lock:
            self._retained.resend()
        answers: list[Answer] = []
        while True:
            with suppress(BlockingIOError):
                self._alarm.recv(65536)
            with self._lock:
                self._receive(session, answers)
                self._send(session, just_answered=bool(answers))
                if self._closing.is_set() and not self._outbox and not session.unanswered:
                    break
            self._tried.set()
            answers = session.poll(IDLE_S, self._alarm)
        session.publish(self._topics.status, OFFLINE, retain=True)
        while session.unanswered:
            session.poll(IDLE_S)
        session.say_goodbye()

    def _receive(self, session: Session, answers: list[Answer]) -> None:
        for answer in answers:
            self._outbox.answered(answer.id, refused=answer.refusal is not None)
            if answer.refusal:
                remedy = f"let this user write to doorsight/# and {self._topics.discovery}"
                self._report(f"the broker {self._broker} refused a message ({answer.refusal}); {remedy}")
        while session.messages:
            message = session.messages.popleft()
            self._retained.hear(message.topic, bytes(message.payload), message.retain)

    def _send(self, session: Session, just_answered: bool) -> None:
        outbox, topics, now_s = self._outbox, self._topics, time.monotonic()
        for topic, payload in self._retained.take_unsent():
            session.publish(topic, payload, retain=True)
        for topic, messages in ((topics.snapshot, self._snapshots), (topics.frame, self._frames)):
            while messages:
                if (passing := messages.popleft()).is_live(now_s):
                    session.publish_unconfirmed(topic, passing.payload)
        # A frozen broker would read a live event when it thaws, so one goes out only on the heels of an answer.
        while just_answered and session.unanswered < IN_FLIGHT and (message := outbox.take_live(now_s)):
            outbox.sent(message, session.publish_perishable(topics.event, message.payload, message.left_s(now_s)))
        while session.unanswered < IN_FLIGHT and (message := outbox.take_stale(now_s)):
            outbox.sent(message, session.publish(topics.backlog, message.payload))
        if outbox.has_live(now_s) and not session.unanswered:
            session.ping()

    def _report(self, trouble: str) -> None:
        """Each trouble is logged once, until the next connection. The detail in brackets varies from try to try."""
        if (kind := trouble.partition("(")[0]) not in self._reported:
            self._reported.add(kind)
            log.warning("%s", trouble)
