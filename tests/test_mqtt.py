import json
import subprocess
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

import cv2
import numpy as np
import pytest

from doorsight import DoorsightError, Settings
from doorsight.base.names import person_id
from doorsight.events import Presence
from doorsight.gallery.person import Person
from doorsight.publish.mqtt import outbox
from doorsight.publish.mqtt import publisher as mqtt
from doorsight.publish.mqtt.broker import Broker
from doorsight.publish.mqtt.outbox import Message, Outbox
from doorsight.publish.mqtt.session import Session
from doorsight.vision import crops
from doorsight.vision.faces import Box
from doorsight_tools.simulation.demo.broker import HOST, embedded_broker, free_port
from rigs import Listener, an_event, any_broker, frames_of, mosquitto, of_type, parsed, program, wait_for
from support import error_of, run

PEOPLE = [Person(name, person_id(name), 1, 1) for name in ("Zoë", "Zoe", "李明", "O'Neil", "#+", "unknown", "stranger")]
DISCOVERY = "homeassistant/device/doorsight_front/config"
VERDICTS = {"a": None, "b": "stranger", "c": "unsure"}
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


def retained(port):
    """All that the broker holds."""
    with Listener(port) as listener:
        listener.client.publish("doorsight/end", b"", 1)
        wait_for(lambda: listener.on("doorsight/end"))
    return {message.topic: bytes(message.payload) for message in listener.messages if message.retain}


def hours_from_now(hours):
    return (datetime.now().astimezone() + timedelta(hours=hours)).isoformat(timespec="milliseconds")


@pytest.mark.parametrize("embedded", [False, True])
def test_a_subscriber_sees_what_standard_output_shows(scene, gallery, tmp_path, embedded):
    with embedded_broker() if embedded else any_broker(tmp_path) as port, Listener(port) as listener:
        arguments = ("--gallery", gallery, "--source", scene.clip, "--mqtt", f"mqtt://{HOST}:{port}", "--frames")
        result = run("doorsightd", *arguments, "--no-picture-check")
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


def test_each_verdict_has_its_own_picture_first_and_none_is_retained(scene, gallery, tmp_path):
    with any_broker(tmp_path) as port, Listener(port) as listener:
        arguments = ("--gallery", gallery, "--source", scene.clip, "--mqtt", f"mqtt://{HOST}:{port}")
        run("doorsightd", *arguments, "--snapshot", "--no-picture-check")
        listener.wait_for_status("offline")
        assert not [topic for topic in retained(port) if {"snapshot", "pictured", "event"} & set(topic.split("/"))]
    verdicts = [event for event in listener.events() if event["event_type"] != "left"]
    pictures, frames = listener.on("snapshot/+/+"), frames_of(scene.clip)
    assert [picture.topic.rpartition("/")[2] for picture in pictures] == [event["visit"] for event in verdicts]
    assert parsed(listener.payloads("pictured/+")) == verdicts
    assert listener.payloads("snapshot") == listener.payloads("snapshot/+/+")
    assert len({picture.topic.split("/")[3] for picture in pictures}) == len(scene.passages)
    sent = {json.loads(message.payload)["visit"]: message for message in reversed(listener.on("event"))}
    assert all(
        listener.messages.index(each) < listener.messages.index(sent[each.topic.split("/")[4]]) for each in pictures
    )

    def small(image):
        return cv2.resize(image, (36, 36), interpolation=cv2.INTER_AREA)[11:25, 12:24].astype(int)

    faces = []
    for event in verdicts:
        faces.append(small(crops.window(frames[round(event["seen_s"] * 10)], Box(*event["box"]).scaled(2.7), (72, 72))))
    for event, picture in zip(verdicts, pictures, strict=True):
        image = cv2.imdecode(np.frombuffer(picture.payload, np.uint8), 1)
        assert max(image.shape) == 720
        assert verdicts[np.argmin([np.abs(small(image) - face).mean() for face in faces])]["visit"] == event["visit"]
    assert "snapshot_8" in json.loads(listener.payloads(DISCOVERY)[-1])["components"]
    assert not listener.on("frame")


def test_who_is_in_view_is_retained_and_expires(tmp_path):
    visitors = [Presence(visit=visit, verdict=verdict, name=None, person=None) for visit, verdict in VERDICTS.items()]
    with mosquitto(tmp_path).start() as broker:
        with publishing(broker.port) as publisher:
            publisher.set_present(visitors)
        with Listener(broker.port, "v5") as listener:
            (message,) = wait_for(lambda: listener.on("present"))
    assert message.retain
    assert 0 < message.properties.MessageExpiryInterval <= 30
    assert json.loads(message.payload).items() >= {"count": 3, "strangers": 1}.items()


def test_the_last_events_go_apart_and_ahead_of_offline(tmp_path):
    with mosquitto(tmp_path).start() as broker, Listener(broker.port) as listener:
        with publishing(broker.port) as publisher:
            started_s = mqtt.time.monotonic()
            for _ in range(5):
                publisher.publish(an_event())
            publisher.set_online(False)
        listener.wait_for_status("offline")
    assert listener.messages[-1].payload == b"offline"
    assert listener.on("event")[4].timestamp - started_s >= 4 * mqtt.EVENT_GAP_S


def test_a_picture_sets_nobodys_last_seen(tmp_path):
    with mosquitto(tmp_path).start() as broker:
        with publishing(broker.port) as front, publishing(broker.port, door="back"):
            front.publish(an_event(event_type="unsure", reason="picture"))
            front.publish(an_event(event_type="left", verdict="unsure"))
        assert not [topic for topic in retained(broker.port) if "last_seen" in topic]


def test_last_seen_is_the_latest_across_doors_whatever_the_order_or_a_wrong_clock(tmp_path):
    ada, topic = PEOPLE[0], f"doorsight/last_seen/{PEOPLE[0].id}"

    def last_door():
        return json.loads(retained(broker.port).get(topic, "{}")).get("door")

    with mosquitto(tmp_path).start() as broker, publishing(broker.port) as front:
        front.publish(an_event(ada, time=hours_from_now(-3)))
        wait_for(lambda: not front.waiting)
        assert not [name for name in retained(broker.port) if "/front/" not in name and name != DISCOVERY]
        with publishing(broker.port, PEOPLE[:2], door="back") as back:
            wait_for(lambda: last_door() == "front")
            back.publish(an_event(ada, door="back", time=hours_from_now(-1)))
            front.publish(an_event(ada, time=hours_from_now(-2)))
            wait_for(lambda: not front.waiting + back.waiting and last_door() == "back")
            broker.kill()
            broker.start()
            wait_for(lambda: last_door() == "back")
            back.publish(an_event(ada, door="back", time=hours_from_now(9000)))
            wait_for(lambda: not back.waiting)
            wait_until_older(0.3)
            front.publish(an_event(ada))
            wait_for(lambda: last_door() == "front")
            houses = [json.loads(config) for name, config in retained(broker.port).items() if "doorsight-" in name]
            assert [config["device"]["identifiers"] for config in houses] == [["doorsight"]] * (len(PEOPLE) + 1)
            front.set_people(PEOPLE[1:])
            back.set_people(PEOPLE[1:2])
            wait_for(lambda: ada.id not in str(retained(broker.port)))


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
            publisher.publish(an_event(gone))
            company = (Presence(visit="a", verdict="recognized", name=gone.name, person=gone.id),)
            publisher.publish(an_event(others[0], company=company))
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


def test_turning_discovery_off_takes_the_devices_back(tmp_path):
    with mosquitto(tmp_path).start() as broker:
        for discovery in (True, False):
            with publishing(broker.port, discovery=discovery), publishing(broker.port, door="b", discovery=discovery):
                wait_until_older(0.2)
            assert any(topic.startswith("homeassistant") for topic in retained(broker.port)) == discovery


def test_clearing_removes_one_door_and_then_everything(tmp_path):
    with mosquitto(tmp_path).start() as broker:
        with publishing(broker.port) as front, publishing(broker.port, door="back") as back:
            front.publish(an_event(PEOPLE[0]))
            back.publish(an_event(PEOPLE[1], door="back"))
            back.set_present([])
            wait_for(lambda: f"doorsight/last_seen/{PEOPLE[0].id}" in retained(broker.port))
        clear = ("doorsightd", "--mqtt", f"mqtt://{HOST}:{broker.port}", "--clear-broker")
        run(*clear, "--door", "back")
        assert "back" not in str(left := retained(broker.port))
        assert {DISCOVERY, f"doorsight/last_seen/{PEOPLE[0].id}"} <= left.keys()
        run(*clear)
        assert retained(broker.port) == {}
    assert "cannot reach the broker" in error_of(*clear)


def test_a_user_who_may_only_write_is_warned_and_a_swap_still_clears(tmp_path, caplog):
    (tmp_path / "rules").write_text("topic readwrite #\nuser door\ntopic write #\n")
    with mosquitto(tmp_path, "allow_anonymous true", f"acl_file {tmp_path}/rules").start() as broker:
        with publishing(broker.port, mqtt_username="door") as publisher:
            publisher.publish(an_event(PEOPLE[0]))
            wait_for(lambda: not publisher.waiting)
        assert caplog.text.count("does not let this user read doorsight/front/#") == 1
        with publishing(broker.port, mqtt_username="door") as publisher:
            publisher.set_people(PEOPLE[1:])
        assert f"doorsight/front/last_seen/{PEOPLE[0].id}" not in retained(broker.port)
        assert "may remain" in error_of("doorsightd", "--mqtt", f"mqtt://door@{HOST}:{broker.port}", "--clear-broker")


def test_a_password_that_is_not_utf8_logs_in_and_is_never_shown(tmp_path, caplog):
    password = "hunter2\udce9"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "door", password], check=True)
    broker = mosquitto(tmp_path, f"password_file {tmp_path}/users")
    with broker.start(), publishing(broker.port, mqtt_username="door", mqtt_password=password) as publisher:
        publisher.publish(an_event())
        wait_for(lambda: not publisher.waiting)
    env = {"DOORSIGHT_MQTT_PASSWORD": password, "DOORSIGHT_MQTT_USERNAME": "door"}
    line = error_of("doorsightd", "--mqtt", f"mqtt://{HOST}:{broker.port}", "--clear-broker", env=env)
    assert "hunter2" not in caplog.text + line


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
