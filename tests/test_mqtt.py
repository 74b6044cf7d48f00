import json
import subprocess
from contextlib import closing, contextmanager

import cv2
import numpy as np
import pytest

from doorsight import DoorsightError, Settings
from doorsight.base.names import person_id
from doorsight.gallery.file import Person
from doorsight.publish.mqtt import outbox
from doorsight.publish.mqtt import publisher as mqtt
from doorsight.publish.mqtt.broker import Broker
from doorsight.publish.mqtt.outbox import Message, Outbox
from doorsight.publish.mqtt.session import Session
from doorsight_tools.simulation.demo.broker import HOST, embedded_broker, free_port
from rigs import Listener, an_event, any_broker, mosquitto, of_type, parsed, program, wait_for
from support import run

PEOPLE = [Person(name, person_id(name), 1, 1) for name in ("Zoë", "Zoe", "李明", "O'Neil", "#+", "unknown", "stranger")]
DISCOVERY = "homeassistant/device/doorsight_front/config"
PASSWORD = "p@ss/w#rd ü"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(mqtt, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(mqtt, "LAST_RETRY_S", 0.1)


@pytest.fixture
def short_lived(monkeypatch):
    """Events are live for 3 s in place of 10."""
    monkeypatch.setattr(outbox, "LIVE_S", 3)
    monkeypatch.setattr(outbox, "LAST_CALL_S", 2)


@contextmanager
def publishing(port, people=PEOPLE, scheme="mqtt", **settings):
    with closing(mqtt.MqttPublisher(Settings(mqtt=f"{scheme}://{HOST}:{port}", **settings), people)) as publisher:
        publisher.set_online(True)
        publisher.start()
        publisher.wait_for_first_try(mqtt.time.monotonic() + 10)
        yield publisher


def wait_until_older(seconds):
    born_s = mqtt.time.monotonic()
    wait_for(lambda: mqtt.time.monotonic() - born_s > seconds)


@pytest.mark.parametrize("embedded", [False, True])
def test_a_subscriber_sees_what_standard_output_shows(scene, gallery, tmp_path, embedded):
    with embedded_broker() if embedded else any_broker(tmp_path) as port, Listener(port) as listener:
        arguments = ("--gallery", gallery, "--source", scene.clip, "--mqtt", f"mqtt://{HOST}:{port}", "--frames")
        result = run("doorsightd", *arguments)
        printed = parsed(result.stdout.splitlines())
        listener.wait_for_status("offline")
    frames = of_type(printed, "frame")
    assert frames
    assert of_type(printed, "recognized")
    assert parsed(listener.payloads("event")) == [event for event in printed if event not in frames]
    assert parsed(listener.payloads("frame")) == frames
    assert listener.payloads("status") == [b"online", b"offline"]
    assert not listener.on("snapshot")
    assert not listener.on("backlog")
    assert "too_dark" in json.loads(listener.payloads("health")[-1])["faces_dropped"]


def test_a_recording_finishes_without_its_broker_and_says_what_was_not_sent(scene, gallery):
    result = run("doorsightd", "--gallery", gallery, "--source", scene.clip, "--mqtt", f"mqtt://{HOST}:{free_port()}")
    assert result.stderr.count("cannot reach the broker") == 1
    assert f"{len(result.stdout.splitlines())} events never reached the broker" in result.stderr


def test_snapshots_are_sent_for_verdicts_and_not_retained(scene, gallery, tmp_path):
    with any_broker(tmp_path) as port, Listener(port) as listener:
        run("doorsightd", "--gallery", gallery, "--source", scene.clip, "--mqtt", f"mqtt://{HOST}:{port}", "--snapshot")
        listener.wait_for_status("offline")
        with Listener(port) as later:
            later.wait_for_status("offline")
    assert cv2.imdecode(np.frombuffer(listener.payloads("snapshot")[0], np.uint8), 1).shape[0] > 40
    assert "snapshot" in json.loads(listener.payloads(DISCOVERY)[-1])["components"]
    assert not listener.on("frame")
    assert not later.on("snapshot")
    assert not later.on("event")


def test_a_late_broker_gets_old_events_as_backlog_and_new_ones_live(tmp_path, short_lived, monkeypatch):
    monkeypatch.setattr(mqtt, "FIRST_RETRY_S", 600)  # so that the listener is there first
    old, new = an_event(PEOPLE[0]), an_event()
    with mosquitto(tmp_path) as broker:
        with publishing(broker.port) as publisher:
            publisher.publish(old)
            wait_until_older(outbox.LIVE_S)
            listener = Listener(broker.start().port)
            publisher.publish(new)
        with listener:
            listener.wait_for_status("offline")
    assert listener.payloads("backlog") == [old.to_json()]
    assert listener.payloads("event") == [new.to_json()]


def test_a_broker_that_froze_gets_no_old_event_as_live(tmp_path, short_lived):
    event = an_event(PEOPLE[0])
    with mosquitto(tmp_path).start() as broker, Listener(broker.port) as listener, publishing(broker.port) as publisher:
        listener.wait_for_status("online")
        wait_until_older(0.5)
        with broker.frozen():
            publisher.publish(event)
            wait_until_older(outbox.LIVE_S)
        wait_for(lambda: listener.on("backlog"))
    assert listener.payloads("backlog") == [event.to_json()]
    assert not listener.on("event")


def test_a_stored_session_cannot_replay_an_event(tmp_path, short_lived):
    with mosquitto(tmp_path).start() as broker:
        with Listener(broker.port, "sleeper"):
            pass
        with publishing(broker.port) as publisher:
            publisher.publish(an_event())
        wait_until_older(outbox.LIVE_S + 1.1)
        with Listener(broker.port, "sleeper") as listener:
            wait_for(lambda: any(not message.retain for message in listener.on("last_visitor")))
    assert not listener.on("event")


def test_live_events_go_at_qos_0_on_the_old_protocol(tmp_path, monkeypatch):
    monkeypatch.setattr(Session, "open", lambda *arguments: Session(*arguments, modern=False)._logged_in())
    with mosquitto(tmp_path).start() as broker, Listener(broker.port) as listener:
        with publishing(broker.port) as publisher:
            publisher.publish(an_event())
        (message,) = wait_for(lambda: listener.on("event"))
    assert (message.qos, publisher.waiting) == (0, 0)


def test_live_events_expire_in_ten_seconds(tmp_path):
    with mosquitto(tmp_path).start() as broker, Listener(broker.port, "v5") as listener:
        with publishing(broker.port) as publisher:
            publisher.publish(an_event())
        (message,) = wait_for(lambda: listener.on("event"))
    assert message.qos == 1
    assert 5 <= message.properties.MessageExpiryInterval <= 10


def test_state_returns_after_the_broker_or_home_assistant_restarts(tmp_path):
    event = an_event(PEOPLE[2])
    with mosquitto(tmp_path).start() as broker, publishing(broker.port) as publisher:
        publisher.publish(event)
        wait_for(lambda: not publisher.waiting)
        broker.kill()
        with Listener(broker.start().port) as listener:
            listener.wait_for_status("online")
            assert wait_for(lambda: listener.payloads(f"last_seen/{event.person}")) == [event.time.encode()]
            listener.client.publish("homeassistant/status", "online")
            wait_for(lambda: len(listener.on(DISCOVERY)) == 2)
    assert not listener.on("event")
    components = json.loads(listener.payloads(DISCOVERY)[0])["components"].values()
    assert {f"{person.name} last seen" for person in PEOPLE} < {component["name"] for component in components}
    assert len({component["unique_id"] for component in components}) == len(components)
    assert len({part["state_topic"] for part in components if "last seen" in part["name"]}) == len(PEOPLE) + 1


@pytest.mark.parametrize("restart", [False, True])
def test_a_removed_person_leaves_nothing_on_the_broker(tmp_path, restart):
    gone, *others = PEOPLE
    with mosquitto(tmp_path).start() as broker, Listener(broker.port) as listener:
        with publishing(broker.port) as publisher:
            for person in (others[0], gone):
                publisher.publish(an_event(person))
            wait_for(lambda: len(listener.on("event")) == 2)
            if not restart:
                publisher.set_people(others)
        if restart:
            with publishing(broker.port, others):
                pass
        wait_for(lambda: len(listener.on(DISCOVERY)) >= 3)
        with Listener(broker.port) as later:
            wait_for(lambda: later.on(DISCOVERY))
    assert json.loads(listener.payloads(DISCOVERY)[1])["components"][f"{gone.id}_last_seen"] == {"platform": "sensor"}
    assert later.on(f"last_seen/{others[0].id}")
    assert not [message for message in later.messages if gone.id in f"{message.topic}{message.payload}"]


def test_doors_share_a_broker(tmp_path):
    with any_broker(tmp_path) as port, Listener(port) as listener, publishing(port) as front:
        with publishing(port, door="back") as back:
            back.publish(an_event())
            front.publish(an_event())
        wait_for(lambda: {"doorsight/front/event", "doorsight/back/event"} <= {m.topic for m in listener.messages})
        assert listener.payloads("status") == [b"online"]


def test_a_refused_login_is_logged_once_and_retried(tmp_path, caplog):
    def allow(password):
        subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "door", password], check=True)

    allow("another")
    (tmp_path / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    login = {"mqtt_username": "door", "mqtt_password_file": str(tmp_path / "password")}
    with (
        mosquitto(tmp_path, f"password_file {tmp_path}/users").start() as broker,
        publishing(broker.port, **login) as publisher,
    ):
        publisher.publish(an_event())
        wait_until_older(0.5)
        assert caplog.text.count("refused the login") == 1
        broker.kill()
        allow(PASSWORD)
        broker.start()
        wait_for(lambda: not publisher.waiting)
    assert PASSWORD not in caplog.text


def test_an_event_that_the_broker_forbids_is_counted(tmp_path, caplog):
    (tmp_path / "rules").write_text("topic doorsight/front/status\n")
    broker = mosquitto(tmp_path, "allow_anonymous true", f"acl_file {tmp_path}/rules")
    with broker.start(), publishing(broker.port) as publisher:
        publisher.publish(an_event())
        wait_for(lambda: publisher.dropped == 1)
    assert caplog.text.count("refused a message (Not authorized)") == 1


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls") / "credentials"
    folder.mkdir()
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName=IP:{HOST}"]
    for name, extra in {"ca": [], "other": [], "server": signed, "client": signed}.items():
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key"
        command = [program("openssl"), *request.split(), "-out", f"{name}.pem", *extra]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize(
    ("ca", "client", "complaint"),
    [
        ("ca", "client", None),
        ("other", "client", "has a bad certificate"),
        ("ca", "", "TLS with"),
        ("ca", "other", "TLS with"),
    ],
)
def test_tls_with_a_private_ca_and_a_client_certificate(tmp_path, certificates, caplog, ca, client, complaint):
    files = (
        f"cafile {certificates}/ca.pem",
        f"certfile {certificates}/server.pem",
        f"keyfile {certificates}/server.key",
    )
    settings = {"mqtt_ca": f"{certificates}/{ca}.pem"}
    if client:
        settings |= {"mqtt_cert": f"{certificates}/{client}.pem", "mqtt_key": f"{certificates}/{client}.key"}
    broker = mosquitto(tmp_path, *files, "require_certificate true", "allow_anonymous true")
    with broker.start(), publishing(broker.port, scheme="mqtts", **settings) as publisher:
        publisher.publish(an_event())
        wait_until_older(0.5 if complaint else 0)
    assert publisher.waiting == bool(complaint)
    assert caplog.text.count(complaint) == 1 if complaint else not caplog.records


def test_the_service_reads_the_copies_that_systemd_lends(tmp_path, monkeypatch):
    (tmp_path / "doorsight_mqtt_password").write_text(PASSWORD)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    broker = Broker.from_settings(Settings(mqtt="mqtt://me@hub", mqtt_password_file="/none/credentials/mqtt_password"))
    assert (broker.host, broker.port, broker.username, broker.password) == ("hub", 1883, "me", PASSWORD)
    assert PASSWORD not in f"{broker} {broker!r}"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("mqtts://hub.local", ("hub.local", 8883, "", "")),
        ("MQTT://[::1]:99/", ("::1", 99, "", "")),
        (f"mqtt://me:{PASSWORD}@hub:1", ("hub", 1, "me", PASSWORD)),
        ("mqtt://me:a%40b@hub", ("hub", 1883, "me", "a@b")),
    ],
)
def test_broker_addresses(url, expected):
    broker = Broker.from_settings(Settings(mqtt=url))
    assert (broker.host, broker.port, broker.username, broker.password) == expected


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"mqtt": "me:secret@hub"}, "write mqtt://"),
        ({"mqtt": "mqtt://me:secret@hub:99999"}, "write mqtt://"),
        ({"mqtt": "mqtt://hub", "mqtt_ca": "ca.pem"}, "write mqtts://"),
        ({"mqtt": "mqtt://hub", "mqtt_password": "secret"}, "set mqtt_username"),
        ({"mqtt": "mqtts://hub", "mqtt_ca": "/none.pem"}, "check mqtt_ca"),
        ({"mqtt": "mqtts://hub", "mqtt_ca": __file__}, "must be a PEM file"),
        ({"mqtt": "mqtts://hub", "mqtt_cert": __file__}, "matching pair"),
    ],
)
def test_bad_broker_settings_name_their_remedy(settings, remedy):
    with pytest.raises(DoorsightError, match=remedy) as error:
        Broker.from_settings(Settings(**settings))
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("seed", range(20))
def test_the_outbox_accounts_for_every_event_and_offers_no_old_one_as_live(seed):
    rng, box = np.random.default_rng(seed), Outbox(capacity=8)
    now_s, added, delivered, sent = 0.0, 0, set(), {}
    for step in range(500):
        now_s += rng.exponential(0.7)
        action = rng.integers(6)
        if action <= 1:
            added += 1
            box.add(Message(b"%d" % added, now_s))
        elif action <= 3 and (message := box.take_live(now_s) if action == 2 else box.take_stale(now_s)):
            assert now_s - message.born_s < 10 if action == 2 else now_s - message.born_s >= 9
            box.sent(message, step)
            sent[step] = message
        elif action == 4 and sent:
            answer_id, message = sent.popitem()
            box.answered(answer_id, refused=False)
            delivered.add(message.payload)
        elif action == 5:
            box.recall()
            sent.clear()
        assert len(box) - len(sent) <= 8
        assert added == len(delivered) + len(box) + box.dropped
    assert box.dropped
