"""One connection to the broker. Each has a client of its own, so paho has nothing left to resend on the next."""

import select
import socket
import ssl
import struct
import time
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass

from paho.mqtt.client import MQTT_LOG_ERR, Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from doorsight.errors import DoorsightError
from doorsight.publish.mqtt.broker import Broker

KEEPALIVE_S, CONNECT_TIMEOUT_S, ANSWER_TIMEOUT_S = 15, 5, 10
PROMPT_ANSWER_S = 0.3
IN_FLIGHT = 10
UNSUPPORTED_VERSION, LOGIN_REFUSALS = 132, (134, 135)


class BrokerError(DoorsightError):
    """The connection could not be made, or is over."""


class OldProtocolError(BrokerError):
    """The broker does not speak MQTT 5."""


@dataclass(frozen=True)
class Answer:
    id: int
    refusal: str | None


class Session:
    """For use from one thread. Nothing moves but during a call."""

    def __init__(self, broker: Broker, client_id: str, will: tuple[str, bytes] | None, modern: bool) -> None:
        self.modern = modern
        """Whether this is MQTT 5, and not 3.1.1."""
        self.messages: deque[MQTTMessage] = deque()
        self._broker = broker
        self._deadlines: dict[int, float] = {}
        self._answers: list[Answer] = []
        self._greeting: ReasonCode | None = None
        self._complaint = ""
        protocol = MQTTProtocolVersion.MQTTv5 if modern else MQTTProtocolVersion.MQTTv311
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.connect_timeout, client.max_inflight_messages = CONNECT_TIMEOUT_S, IN_FLIGHT
        if broker.username:
            # MQTT takes any bytes as a password, and so does paho, whatever its annotations say.
            password = broker.password.encode(errors="surrogateescape") or None
            client.username_pw_set(broker.username, password)  # type: ignore[arg-type]
        if broker.tls:
            client.tls_set_context(broker.tls)
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: setattr(self, "_greeting", reason)
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.on_publish = lambda _client, _data, mid, reason, _properties: self._answered(mid, reason)
        client.on_unsubscribe = lambda _client, _data, mid, _reasons, _properties: self._answered(mid)
        client.on_log = lambda _client, _data, level, text: self._logged(level, text)
        try:
            client.connect(broker.host, broker.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            remedy = "check mqtt_ca, the host's name and this machine's clock"
            raise BrokerError(
                f"the broker {broker} has a bad certificate ({error.verify_message}); {remedy}"
            ) from error
        except ssl.SSLError as error:
            raise self._tls_failure(error.reason) from error
        except OSError as error:
            remedy = "check that it runs, and the address in mqtt" + " (is it mqtt://, without TLS?)" * bool(broker.tls)
            raise BrokerError(f"cannot reach the broker {broker} ({error.strerror or error}); {remedy}") from error

    @classmethod
    def open(cls, broker: Broker, client_id: str, will: tuple[str, bytes] | None = None) -> "Session":
        """Log in with MQTT 5, or with 3.1.1 if the broker says that it cannot."""
        try:
            return cls(broker, client_id, will, modern=True)._logged_in()
        except OldProtocolError:
            return cls(broker, client_id, will, modern=False)._logged_in()

    @property
    def unanswered(self) -> int:
        return len(self._deadlines)

    def subscribe(self, topics: list[str]) -> None:
        self._client.subscribe([(topic, 0) for topic in topics])

    def publish(self, topic: str, payload: bytes, retain: bool = False, expiry_s: float | None = None) -> int:
        """Returns the id that the broker's answer will have. MQTT 3.1.1 has no expiry."""
        properties = _expiring(expiry_s) if expiry_s and self.modern else None
        return self._expect(self._client.publish(topic, payload, 1, retain, properties).mid, ANSWER_TIMEOUT_S)

    def publish_perishable(self, topic: str, payload: bytes, left_s: float) -> int:
        """Like `publish`, but no stored session can keep the message for more than `left_s`."""
        if not self.modern:
            self.publish_unconfirmed(topic, payload)
            return self.ping(left_s)
        return self._expect(self._client.publish(topic, payload, 1, properties=_expiring(left_s)).mid, left_s)

    def publish_unconfirmed(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload)

    def ping(self, within_s: float = ANSWER_TIMEOUT_S) -> int:
        """An answer shows that the broker has read all before it. paho offers no PINGREQ, but this is as harmless."""
        return self._expect(self._client.unsubscribe("doorsight/ping")[1] or 0, within_s)

    def settle(self) -> list[Answer]:
        """Wait until the broker has dealt with all that was sent. Returns its answers."""
        self.ping()
        answers = []
        while self.unanswered:
            answers += self.poll(ANSWER_TIMEOUT_S)
        return answers

    def poll(self, timeout_s: float, alarm: socket.socket | None = None) -> list[Answer]:
        """Wait for the broker, or for `alarm` to be readable. Returns the answers that came."""
        due_s = min(self._deadlines.values(), default=float("inf"))
        if connection := self._client.socket():
            buffered = isinstance(connection, ssl.SSLSocket) and connection.pending()
            wait_s = 0 if buffered else max(0, min(timeout_s, due_s - time.monotonic()))
            watched = [connection, alarm] if alarm else [connection]
            select.select(watched, [connection] if self._client.want_write() else [], [], wait_s)
            # Not `loop`, which would open a TCP port on loopback to wake itself by.
            self._client.loop_read()
            self._client.loop_write()
            self._client.loop_misc()
        answers, self._answers = self._answers, []
        if not answers and not self._client.socket():
            raise self._why_closed()
        if not answers and time.monotonic() >= due_s:
            raise BrokerError(f"the broker {self._broker} stopped answering; check it and the network")
        return answers

    def say_goodbye(self) -> None:
        """Leave without setting off the will."""
        self._set_option(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 0, 0))
        self._client.disconnect()

    def close(self) -> None:
        if connection := self._client.socket():
            connection.close()

    def _logged_in(self) -> "Session":
        try:
            try:
                greeted = self._greeted(PROMPT_ANSWER_S)
            except BrokerError:
                if self._greeting is None:
                    self._check_version()
                raise
            if not greeted:
                self._check_version()
                if not self._greeted(CONNECT_TIMEOUT_S):
                    raise BrokerError(f"the broker {self._broker} does not answer; check it, and the port in mqtt")
        except BaseException:
            self.close()
            raise
        self._set_option(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Closing then discards what is unsent. Otherwise the kernel would deliver it when the network returns.
        self._set_option(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return self

    def _set_option(self, level: int, option: int, value: int | bytes) -> None:
        if isinstance(connection := self._client.socket(), socket.socket):
            with suppress(OSError):
                connection.setsockopt(level, option, value)

    def _greeted(self, within_s: float) -> bool:
        deadline_s = time.monotonic() + within_s
        while self._greeting is None and time.monotonic() < deadline_s:
            self.poll(deadline_s - time.monotonic())
        if self._greeting is not None and self._greeting.is_failure:
            raise self._why_closed()
        return self._greeting is not None

    def _check_version(self) -> None:
        """Some 3.1.1 brokers misread a will or a login in MQTT 5, and hang or hang up. A bare greeting gets a reply."""
        if not self.modern:
            return
        bare = Broker(self._broker.host, self._broker.port, tls=self._broker.tls)
        try:
            with closing(Session(bare, "", None, modern=True)) as probe:
                if probe._greeted(CONNECT_TIMEOUT_S):
                    probe.say_goodbye()
        except OldProtocolError:
            raise
        except BrokerError:
            pass

    def _why_closed(self) -> BrokerError:
        broker, greeting = self._broker, self._greeting
        if greeting is not None and greeting.value == UNSUPPORTED_VERSION:
            return OldProtocolError(f"the broker {broker} refused the protocol's version; use one that speaks MQTT 5")
        if greeting is not None and greeting.value in LOGIN_REFUSALS:
            return BrokerError(
                f"the broker {broker} refused the login ({greeting}); check mqtt_username and the password"
            )
        if greeting is not None and greeting.is_failure:
            return BrokerError(f"the broker {broker} refused the connection ({greeting}); see its log")
        if greeting is not None:
            return BrokerError(f"lost the broker {broker}; if this repeats, check that no other door has this name")
        if broker.tls:
            return self._tls_failure(self._complaint.partition("[SSL: ")[2].partition("]")[0] or "it hung up")
        return BrokerError(f"the broker {broker} hung up; check the port, and whether it needs mqtts://")

    def _tls_failure(self, reason: str) -> BrokerError:
        remedy = "check that the port is for TLS, and the client certificate (mqtt_cert, mqtt_key)"
        return BrokerError(f"TLS with the broker {self._broker} failed ({reason}); {remedy}")

    def _expect(self, mid: int, within_s: float) -> int:
        self._deadlines[mid] = time.monotonic() + within_s
        return mid

    def _answered(self, mid: int, reason: ReasonCode | None = None) -> None:
        if self._deadlines.pop(mid, None) is not None:
            self._answers.append(Answer(mid, str(reason) if reason is not None and reason.is_failure else None))

    def _logged(self, level: int, text: str) -> None:
        if level == MQTT_LOG_ERR:  # the only place where paho tells why a read failed
            self._complaint = text


def _expiring(seconds: float) -> Properties:
    properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
    properties.MessageExpiryInterval = round(seconds)
    return properties
