"""Publishes from a thread of its own, so that no state of the broker can hold up a frame."""

import contextvars
import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from doorsight.events import Event, Presence
from doorsight.gallery.person import Person
from doorsight.publish.mqtt.broker import Broker
from doorsight.publish.mqtt.discovery import PRESENT_EXPIRY_S
from doorsight.publish.mqtt.outbox import LIVE_S, Message, Outbox
from doorsight.publish.mqtt.retained import OFFLINE, ONLINE
from doorsight.publish.mqtt.session import IN_FLIGHT, Answer, BrokerError, Session
from doorsight.publish.mqtt.state import DoorState
from doorsight.publish.mqtt.topics import Topics
from doorsight.publish.snapshot import Snapshot
from doorsight.settings import Settings

log = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 0.5, 5.0
IDLE_S = 5
"""How long the thread sleeps when there is nothing to send: often enough for the keep-alive."""
CLOSE_WAIT_S = 3
FRAME_CAPACITY, SNAPSHOT_CAPACITY = 2000, 32
EVENT_GAP_S = 0.01
"""Older Home Assistants miss the second of two events that reach an entity in one millisecond."""


class MqttPublisher:
    def __init__(self, settings: Settings, people: Sequence[Person], several_doors: bool = False) -> None:
        self._broker, self._client_id = Broker.from_settings(settings), f"doorsight-{settings.door}"
        self._topics = Topics(settings.door, settings.discovery_prefix)
        self._outbox, self._state = Outbox(), DoorState(settings, self._topics, people, several_doors)
        self._frames: deque[Message] = deque(maxlen=FRAME_CAPACITY)
        self._snapshots: deque[tuple[Snapshot, Message]] = deque(maxlen=SNAPSHOT_CAPACITY)
        self._event_due_s = 0.0
        self._lock = threading.Lock()
        self._alarm, self._bell = socket.socketpair()
        self._alarm.setblocking(False)
        self._bell.setblocking(False)
        self._tried, self._closing = threading.Event(), threading.Event()
        self._connected = False
        self._reported: set[str] = set()
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=(self._run,), name="mqtt", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def wait_for_first_try(self, deadline_s: float) -> None:
        self._tried.wait(deadline_s - time.monotonic())

    @property
    def waiting(self) -> int:
        return len(self._outbox)

    @property
    def dropped(self) -> int:
        return self._outbox.dropped

    def publish(self, event: Event, due_s: float | None = None, snapshot: Snapshot | None = None) -> None:
        """`due_s` is when the event should have come, by `time.monotonic`. It is news for a while from then."""
        message, dropped = Message(event.to_json(), time.monotonic() if due_s is None else due_s), self.dropped
        with self._changing():
            if snapshot:
                self._snapshots.append((snapshot, message))
            if event.event_type == "frame":
                self._frames.append(message)
            else:
                self._outbox.add(message)
                self._state.note(event)
        if self.dropped > dropped:
            self._report("events are being dropped, since the broker does not take them; standard output has them all")

    def set_present(self, visitors: Sequence[Presence]) -> None:
        with self._changing():
            self._state.set_present(visitors)

    def set_online(self, online: bool) -> None:
        with self._changing():
            self._state.retained.set(self._topics.status, ONLINE if online else OFFLINE)

    def set_health(self, report: bytes) -> None:
        with self._changing():
            self._state.retained.set(self._topics.health, report)

    def set_people(self, people: Sequence[Person]) -> None:
        with self._changing():
            self._state.set_people(people)

    def stop(self) -> None:
        """Begin to deliver what is waiting, if the broker is there to take it, and to go `offline`."""
        with self._changing():
            self._state.retained.set(self._topics.status, OFFLINE)
            self._closing.set()

    def close(self) -> None:
        self.stop()
        self._thread.join(CLOSE_WAIT_S if self.waiting or self._connected else 0.1)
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
                kind = type(error).__name__  # its text could quote the login
                self._report(f"cannot talk to the broker {self._broker} ({kind}); check the port in mqtt")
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
        session.subscribe(self._state.subscriptions())
        session.settle()  # what an earlier run retained is read before it is replaced
        with self._lock:
            self._receive(session, [])
            self._state.retained.resend()
        answers: list[Answer] = []
        heard_by_s = time.monotonic() + IDLE_S
        while True:
            with suppress(BlockingIOError):
                self._alarm.recv(65536)
            with self._lock:
                self._receive(session, answers)
                pause_s = self._send(session, just_answered=bool(answers))
                if not self._outbox and not session.unanswered:
                    if self._closing.is_set():
                        break
                    if time.monotonic() > heard_by_s:
                        self._warn_if_deaf()
            self._tried.set()
            answers = session.poll(pause_s, self._alarm)
        answers = session.settle()
        with self._lock:
            self._receive(session, answers)
            self._warn_if_deaf()
        session.say_goodbye()

    def _warn_if_deaf(self) -> None:
        if unread := " or ".join(self._state.unreadable()):
            self._report(
                f"the broker does not let this user read {unread}, so whoever left the gallery while Doorsight was"
                " stopped stays on the broker and in Home Assistant; allow reading as well as writing"
            )

    def _receive(self, session: Session, answers: list[Answer]) -> None:
        for answer in answers:
            self._outbox.answered(answer.id, refused=answer.refusal is not None)
            if answer.refusal:
                remedy = f"let this user write to doorsight/# and {self._topics.discovery.rsplit('/', 2)[0]}/+/config"
                self._report(f"the broker {self._broker} refused a message ({answer.refusal}); {remedy}")
        while session.messages:
            message = session.messages.popleft()
            self._state.hear(message.topic, bytes(message.payload), message.retain)

    def _send(self, session: Session, just_answered: bool) -> float:
        """Returns how long to wait for the broker before the next call."""
        outbox, topics, now_s = self._outbox, self._topics, time.monotonic()
        self._send_state(session, now_s)
        self._send_passing(session, now_s)
        # A frozen broker would read a live event when it thaws, so one goes out only on the heels of an answer.
        ready = just_answered and session.unanswered < IN_FLIGHT and now_s >= self._event_due_s
        if ready and (message := outbox.take_live(now_s)):
            outbox.sent(message, session.publish_perishable(topics.event, message.payload, message.left_s(now_s)))
            self._event_due_s = now_s + EVENT_GAP_S
        while session.unanswered < IN_FLIGHT and (message := outbox.take_stale(now_s)):
            outbox.sent(message, session.publish(topics.backlog, message.payload))
        if outbox.has_live(now_s) and not session.unanswered:
            if now_s < self._event_due_s:
                return self._event_due_s - now_s
            session.ping()
        return IDLE_S

    def _send_state(self, session: Session, now_s: float) -> None:
        topics = self._topics
        # Home Assistant shows no event of a door that is offline, so the last events go first.
        held_back = self._outbox.has_live(now_s) and self._state.retained.values[topics.status] == OFFLINE
        for topic, payload in self._state.take_unsent(but=topics.status if held_back else None):
            session.publish(topic, payload, retain=True, expiry_s=PRESENT_EXPIRY_S if topic == topics.present else None)

    def _send_passing(self, session: Session, now_s: float) -> None:
        """A picture goes ahead of its event, so that an automation finds it there."""
        while self._snapshots:
            snapshot, message = self._snapshots.popleft()
            if message.is_live(now_s):
                if snapshot.of_verdict:
                    session.publish_unconfirmed(self._topics.snapshot, snapshot.jpeg)
                session.publish_unconfirmed(self._topics.slot_picture(snapshot.slot, snapshot.visit), snapshot.jpeg)
                session.publish_unconfirmed(self._topics.slot_event(snapshot.slot), message.payload)
        while self._frames:
            if (message := self._frames.popleft()).is_live(now_s):
                session.publish_unconfirmed(self._topics.frame, message.payload)

    def _report(self, trouble: str) -> None:
        """Each trouble is logged once, until the next connection. The detail in brackets varies from try to try."""
        if (kind := trouble.partition("(")[0]) not in self._reported:
            self._reported.add(kind)
            log.warning("%s", trouble)
