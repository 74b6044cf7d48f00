"""The visit state machine, on made-up faces. Nothing is rendered, and no network runs."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from doorsight import Settings
from doorsight.base.arrays import unit
from doorsight.gallery.backgrounds import background
from doorsight.gallery.person import Person
from doorsight.recognition.evidence import Cohort, face_gaussians
from doorsight.recognition.matcher import Matcher, Templates
from doorsight.recognition.views import View
from doorsight.vision.faces import Box
from doorsight.visits.machine import VisitMachine
from doorsight.visits.observation import Liveness, Observation, Sight

BACKGROUND, EPOCH = background("sface"), 1_800_000_000
RESIDENTS = ["Ada", "Ben", "Cleo"]
EVERYONE = [*RESIDENTS, "Sam", "Tom"]
# At right angles to each other, so that nobody resembles anybody by chance.
FACES, DAYS = (dict(zip(EVERYONE, np.eye(128, dtype=np.float32)[at:], strict=False)) for at in (0, 10))


@dataclass(frozen=True)
class Seen:
    """One track."""

    who: str
    start_s: float
    end_s: float
    quality: float = 0.9
    x: float = 0
    size: float = 60
    camera: int = 0
    track: object = None
    cover: str | None = None
    liveness: float = 3
    labelled: bool = False
    speed: float = 0
    growth: float = 0


def machine_for(residents=RESIDENTS, on_news=None, **settings):
    models = face_gaussians(
        np.array([FACES[name] for name in residents]).reshape(-1, 128), np.full(len(residents), 0.9)
    )
    people = [Person(name, f"{name.lower()}-0000", 1, 1) for name in residents]
    matcher = Matcher(BACKGROUND, Templates(models, len(people), Cohort(0, 1)))
    return VisitMachine(matcher, people, Settings(**settings), on_news=on_news)


def view_of(seen, rng, looks, _mirrored):
    looks.append(seen.who)
    noise = unit(np.r_[np.zeros(20), rng.standard_normal(108)]).astype(np.float32)
    own = 0.79 * seen.quality * FACES[seen.who] + 0.58 * DAYS[seen.who]  # much of the error lasts all visit
    return View(unit(own + np.sqrt(1 - own @ own) * noise), seen.quality, seen.cover, seen.camera)


def watch(script, fps=10, machine=None, looks=None, until_s=None, **settings):
    machine, rng, events, last_s = machine or machine_for(**settings), np.random.default_rng(0), [], {}
    for number in range(round((until_s or max(seen.end_s for seen in script) + 15) * fps)):
        now_s, observations = number / fps, []
        for seen in (seen for seen in script if seen.start_s <= now_s < seen.end_s):
            track, elapsed_s = seen.track or seen, now_s - seen.start_s
            size = seen.size + seen.growth * elapsed_s
            box = Box(seen.x + seen.speed * elapsed_s, 0, size, size)
            sight = Sight(now_s, box, seen.camera, EPOCH + now_s)
            view = partial(view_of, seen, rng, [] if looks is None else looks)
            liveness = partial(Liveness, seen.liveness, seen.liveness >= 3)
            label = RESIDENTS.index(seen.who) if seen.labelled else None
            observations.append(Observation(track, sight, seen.quality, view, liveness, label=label, snapshot=seen.who))
            last_s[track] = now_s
        ended = [track for track, seen_s in last_s.items() if now_s - seen_s >= 1]
        last_s = {track: seen_s for track, seen_s in last_s.items() if track not in ended}
        events += machine.step(now_s, observations, ended)
    return events


def stories(events):
    """What was said of each visit, in the order of their first events."""
    told = {}
    for event in events:
        word = event.name if event.event_type == "recognized" else event.reason or event.event_type
        told.setdefault(event.visit, []).append(word)
    return [" ".join(words) for words in told.values()]


def hiding(who, **how):
    return [Seen(who, start_s, start_s + 6, **how) for start_s in range(0, 40, 8)]


SCENARIOS = {
    "a resident": ([Seen("Ada", 0, 3)], ["Ada left"]),
    "a stranger": ([Seen("Sam", 0, 3)], ["stranger left"]),
    "a poor view": ([Seen("Sam", 0, 3, 0.2)], ["ambiguous left"]),
    "the back of a head": ([Seen("Ada", 0, 5, 0.03)], ["ambiguous left"]),
    "a flicker": ([Seen("Sam", 0, 0.05)], []),
    "a resident who keeps hiding": (hiding("Ada"), ["Ada waiting left"]),
    "a stranger who keeps hiding": (hiding("Sam"), ["stranger waiting left"]),
    "back within the cooldown": ([Seen("Ada", 0, 2), Seen("Ada", 7, 9, x=300)], ["Ada left"]),
    "back after it": ([Seen("Ada", 0, 2), Seen("Ada", 13, 15)], ["Ada left", "Ada left"]),
    "unsure, and then named": ([Seen("Ada", 0, 2, 0.2), Seen("Ada", 4, 6)], ["ambiguous Ada left"]),
    "unsure, and then a stranger": ([Seen("Sam", 0, 2, 0.2), Seen("Sam", 4, 8)], ["ambiguous stranger left"]),
    "a stranger where a resident stood": ([Seen("Ada", 0, 2), Seen("Sam", 4, 7)], ["Ada left", "stranger left"]),
    "a resident where a stranger stood": ([Seen("Sam", 0, 3), Seen("Ada", 5, 7)], ["stranger left", "Ada left"]),
    "two together": ([Seen("Ada", 0, 3), Seen("Ben", 0, 3, x=200, size=50)], ["Ada left", "Ben left"]),
    "a resident's reflection": ([Seen("Ada", 0, 3), Seen("Ada", 0, 3, 0.5, x=200, size=40)], ["Ada left"]),
    "a stranger's reflection": ([Seen("Sam", 0, 3), Seen("Sam", 0, 3, 0.5, x=200, size=40)], ["stranger left"]),
    "a track that jumps": (
        [Seen("Ada", 0, 2, track=1, labelled=True), Seen("Sam", 2, 7, track=1)],
        ["Ada left", "stranger left"],
    ),
    "a jump that the RBF misses": ([Seen("Ada", 0, 1, track=1), Seen("Ben", 1, 7, track=1)], ["Ada left", "Ben left"]),
    "one person in two cameras": ([Seen("Sam", 0, 3, 0.7), Seen("Sam", 0, 3, 0.7, camera=1)], ["stranger left"]),
    "two people in two cameras": ([Seen("Ada", 0, 3), Seen("Sam", 0, 3, camera=1)], ["Ada left", "stranger left"]),
    "one camera loses a face that the other goes on to see better": (
        [
            Seen("Sam", 0, 2, 0.6, cover="mouth"),
            Seen("Sam", 0, 4, 0.6, camera=1, track=1, cover="mouth"),
            Seen("Sam", 4, 9, 1, camera=1, track=1),
        ],
        ["stranger left"],
    ),
    "a covered stranger": ([Seen("Sam", 0, 3, 0.7, cover="mouth")], ["covered left"]),
    "sunglasses that come off": (
        [Seen("Ada", 0, 11, 0.15, track=1, cover="eyes"), Seen("Ada", 11, 13, track=1)],
        ["waiting Ada left"],
    ),
    "a picture": ([Seen("Ada", 0, 3, liveness=-3)], ["picture left"]),
    "a picture that then seems alive": (
        [Seen("Ada", 0, 2, track=1, liveness=-3), Seen("Ada", 2, 6, track=1)],
        ["picture left"],
    ),
    "a picture raised before a face": (
        [Seen("Sam", 0, 1, 0.1, track=1), Seen("Ada", 1, 4, track=1, liveness=-3)],
        ["picture left"],
    ),
    "a picture shown again": ([Seen("Ada", 0, 2, liveness=-3), Seen("Ada", 4, 6, liveness=0)], ["picture left"]),
    "a resident after her picture": ([Seen("Ada", 0, 2, liveness=-3), Seen("Ada", 4, 6)], ["picture left", "Ada left"]),
    "her picture after a resident": ([Seen("Ada", 0, 2), Seen("Ada", 4, 6, liveness=-3)], ["Ada left", "picture left"]),
    "a stranger holds a picture": (
        [Seen("Ada", 0, 4, liveness=-3), Seen("Sam", 0, 4, x=200)],
        ["picture left", "stranger left"],
    ),
    "a resident holds her own": (
        [Seen("Ada", 0, 4, size=70, liveness=-3), Seen("Ada", 0, 4, x=200)],
        ["Ada left"],
    ),
}


@pytest.mark.parametrize("fps", [2, 10, 25])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(scenario, fps):
    script, expected = SCENARIOS[scenario]
    assert stories(watch(script, fps)) == expected


def random_script(rng, qualities):
    script, free_s = [], dict.fromkeys(EVERYONE, 0)
    for _ in range(8):
        who = rng.choice(EVERYONE)
        start_s = free_s[who] + rng.choice([2, 4, 7, 14, 20])
        free_s[who] = start_s + rng.choice([3, 4, 7])
        script.append(Seen(who, start_s, free_s[who], rng.choice(qualities), x=100 * EVERYONE.index(who)))
    return script


@pytest.mark.parametrize("seed", [*range(25), 756])
def test_every_visit_keeps_the_contract(seed):
    rng = np.random.default_rng(seed)
    script = [
        Seen(
            rng.choice(EVERYONE),
            (start_s := rng.uniform(0, 30)),
            start_s + rng.exponential(3),
            rng.uniform(0.05, 1),
            x=rng.choice([0, 40, 300]),
            camera=track % 2,
            track=track,
            liveness=rng.choice([3, 3, 3, 0, -3]),
        )
        for track in rng.integers(1, 9, 14).tolist()
    ]
    # A track shows one face at a time.
    script = [one for at, one in enumerate(script) if not any(_clash(one, other) for other in script[:at])]
    cooldown_s = rng.choice([0, 3, 10]).item()
    machine = machine_for(cooldown_s=cooldown_s)
    events = watch(script, rng.choice([1, 4, 10]), machine)
    assert events
    assert not machine.visits
    for visit in {event.visit for event in events}:
        own = [event for event in events if event.visit == visit]
        counts = Counter(event.event_type for event in own)
        assert counts["left"] == 1 >= max(counts["recognized"], counts["stranger"], counts["waiting"])
        assert own[-1].event_type == "left"
        assert cooldown_s <= own[-1].offset_s - own[-1].seen_s
        names = [event.name for event in own]
        assert len(set(names[next((at for at, name in enumerate(names) if name), 0) :])) == 1
        assert set(names) <= {None, *(seen.who for seen in script if seen.liveness >= 0)}
        assert not (any(names) and any(event.reason == "picture" for event in own))


def _clash(one, other):
    return one.track == other.track and one.start_s < other.end_s and other.start_s < one.end_s


@pytest.mark.parametrize("seed", range(8))
def test_the_outcome_does_not_depend_on_the_frame_rate(seed):
    script = random_script(np.random.default_rng(seed), [0.7, 0.85, 1])
    slow, usual, fast = (sorted(stories(watch(script, fps, waiting_s=99))) for fps in (1, 10, 20))
    assert slow == usual == fast != []


@pytest.mark.parametrize("fps", [1, 2, 10])
def test_left_comes_within_two_seconds_of_the_cooldown_and_bears_the_time_of_the_last_sight(fps):
    named, left = watch([Seen("Ada", 0, 4)], fps, cooldown_s=5)
    assert named.offset_s <= 1
    assert left.seen_s == pytest.approx(4 - 1 / fps) == left.duration_s
    assert 5 <= left.offset_s - left.seen_s <= 7
    assert left.time[17:23] == f"{left.seen_s:06.3f}"


@pytest.mark.parametrize(("who", "labelled", "most"), [("Ada", True, 1), ("Ada", False, 26), ("Sam", False, 12)])
def test_a_slower_device_never_takes_more_views_and_ten_minutes_take_few(who, labelled, most):
    counts = []
    for fps in (10, 4.2, 2):
        watch([Seen(who, 0, 600, labelled=labelled)], fps, looks=(looks := []))
        counts.append(len(looks))
    assert most >= counts[0] >= counts[1] >= counts[2]


@pytest.mark.parametrize(("liveness", "check", "live"), [(3, True, True), (0, True, None), (-3, False, None)])
def test_live_says_whether_the_check_could_tell(liveness, check, live):
    named, _ = watch([Seen("Ada", 0, 3, liveness=liveness)], picture_check=check)
    assert (named.name, named.live) == ("Ada", live)


def test_waiting_comes_once_with_the_name():
    _, waiting, _ = watch([Seen("Ada", 1, 30)], waiting_s=5)
    assert (waiting.event_type, waiting.name, waiting.offset_s, waiting.duration_s) == ("waiting", "Ada", 6, 5)


@pytest.mark.parametrize(
    ("seen", "approached"),
    [
        (Seen("Ada", 0, 2, growth=20), True),
        (Seen("Ada", 0, 5), True),
        (Seen("Ada", 0, 5, speed=150), False),
        (Seen("Ada", 0, 2, growth=-15), False),
    ],
)
def test_left_says_whether_they_came_up_to_the_door(seen, approached):
    assert watch([seen])[-1].approached is approached


@pytest.mark.parametrize("end_s", [3.05, 3.3, 7])
def test_each_verdict_shows_its_own_visitor_though_the_track_jumps_to_a_larger_face(end_s):
    shown = []
    script = [Seen("Ben", 0, 3, 0.27, track=1), Seen("Ada", 3, end_s, track=1, size=90, labelled=True)]
    events = watch(script, machine=machine_for(on_news=lambda visit: shown.append(visit.still.image)))
    assert stories(events) == ["ambiguous left", "Ada left"]
    assert shown == ["Ben", "Ada"]


def test_waiting_shows_the_largest_sight_so_far():
    widths = []
    watch(
        [Seen("Ada", 0, 5, growth=10)],
        machine=machine_for(on_news=lambda visit: widths.append(visit.still.face_size), waiting_s=4),
    )
    assert widths == [60 + 10 * 0.1, 100]


def test_events_say_who_was_there_too():
    events = watch([Seen("Ada", 0, 5), Seen("Sam", 1, 4, x=200), Seen("Ben", 7, 9)])
    company = {(event.event_type, event.name): [one.name or one.verdict for one in event.company] for event in events}
    assert company == {
        ("recognized", "Ada"): [],
        ("stranger", None): ["Ada"],
        ("left", "Ada"): ["stranger"],
        ("left", None): ["Ada"],
        ("recognized", "Ben"): [],
        ("left", "Ben"): [],
    }


@pytest.mark.parametrize(("until_s", "here"), [(3, ["Ada", "stranger"]), (6, ["Ada", "stranger"]), (8, ["Ada"])])
def test_present_holds_people_through_a_look_away_and_no_picture_or_reflection(until_s, here):
    script = [
        Seen("Ada", 0, 9),
        Seen("Ada", 0, 9, x=90),
        Seen("Sam", 0, 4, x=200),
        Seen("Ben", 0, 9, x=300, liveness=-3),
    ]
    watch(script, machine=(machine := machine_for()), until_s=until_s)
    assert [one.name or one.verdict for one in machine.present] == here


@pytest.mark.parametrize(("memory_s", "counts"), [(0, [None] * 4), (50, [1, 1, 2, 1]), (500, [1, 1, 2, 2])])
def test_a_stranger_who_returns_keeps_an_anonymous_id(memory_s, counts):
    script = [Seen("Sam", 0, 3), Seen("Tom", 20, 23), Seen("Sam", 40, 43), Seen("Tom", 90, 93)]
    flagged = [event for event in watch(script, 2, remember_strangers_s=memory_s) if event.event_type == "stranger"]
    assert [event.stranger_visits for event in flagged] == counts
    assert flagged[0].stranger_id == flagged[2].stranger_id
    assert (flagged[0].stranger_id != flagged[1].stranger_id) == bool(memory_s)


@pytest.mark.parametrize("rate", [0.0001, 0.1])
def test_visits_stay_whole_at_any_false_name_rate(rate):
    machine = machine_for(false_name_rate=rate)
    assert stories(watch(hiding("Ada"), machine=machine)) == ["Ada waiting left"]
    assert not machine.dropped["flicker"]


def test_a_poorer_second_camera_gets_as_many_looks_as_it_would_alone():
    better, poorer = Seen("Ada", 0, 6, 0.3), Seen("Ada", 0, 6, 0.22, camera=1)
    counts = []
    for script in ([better], [poorer], [better, poorer]):
        watch(script, looks=(looks := []), machine=machine_for([]))
        counts.append(len(looks))
    assert counts[2] >= counts[0] + counts[1]


def test_a_gallery_of_nobody_calls_nobody_a_stranger():
    assert stories(watch([Seen("Sam", 0, 5)], machine=machine_for([]))) == ["ambiguous left"]


def test_a_cooldown_outlasts_a_flush():
    machine = machine_for()
    assert stories(watch([Seen("Ada", 0, 2)], machine=machine, until_s=2) + machine.flush()) == ["Ada left"]
    assert watch([Seen("Ada", 5, 30)], machine=machine) == []
    assert machine.dropped["repeat"] == 1
