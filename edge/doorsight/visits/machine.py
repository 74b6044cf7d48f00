"""The visit state machine: observations go in, and events come out. It sees no pixels, clock or engine."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from doorsight.base.arrays import sigmoid
from doorsight.events import Event, Presence, Reason, Verdict
from doorsight.gallery.person import Person
from doorsight.recognition import tunables
from doorsight.recognition.matcher import Match, Matcher, corroborated
from doorsight.recognition.views import View, ViewSet
from doorsight.settings import Settings
from doorsight.vision.faces import Box
from doorsight.visits.announcer import Announcer
from doorsight.visits.observation import Observation, Sight
from doorsight.visits.returning import ReturningStrangers
from doorsight.visits.tracklet import Tracklet
from doorsight.visits.visit import Twin, Visit, hastened


class VisitMachine:
    """Each new track opens a visit, which joins an earlier one as soon as its face is known to be the same."""

    def __init__(
        self,
        matcher: Matcher,
        people: Sequence[Person],
        settings: Settings,
        on_end: Callable[[Visit], None] | None = None,
        on_news: Callable[[Visit], None] | None = None,
    ) -> None:
        """`on_news` is called at each verdict and `waiting`, and `on_end` at each `left`."""
        self._settings, self._on_end, self._on_news = settings, on_end, on_news
        self.dropped: Counter[str] = Counter()
        self.visits: list[Visit] = []
        self._tracks: dict[Hashable, Tracklet] = {}
        self._cut_short: dict[str, float] = {}
        """When each resident was last seen, if their visit was ended before its cooldown was."""
        self._now_s, self._events = -math.inf, list[Event]()
        self.use(matcher, people)

    def use(self, matcher: Matcher, people: Sequence[Person]) -> None:
        """Go on with another gallery. No visit may be open."""
        self._matcher, self._people = matcher, people
        self.bounds = matcher.background.calibration.bounds(self._settings.false_name_rate)
        self.announcer = Announcer(self._settings.door, people)
        self._strangers = ReturningStrangers(matcher, self._settings.remember_strangers_s, self.bounds.name)

    def step(
        self, now_s: float, observations: Iterable[Observation] = (), ended: Iterable[Hashable] = ()
    ) -> list[Event]:
        """Take in one frame: the faces in it, and the tracks that have been given up."""
        self._now_s = max(now_s, self._now_s)
        for track in ended:
            self._end_track(track)
        # Nearest first, so that a face is named before its reflection is.
        for observation in sorted(observations, key=lambda one: -one.sight.box.size):
            self._observe(observation)
        self._strangers.forget(self._now_s)
        in_view = [visit for visit in self.visits if visit.tracklets and visit.views]
        for visit in in_view:
            visit.company |= dict.fromkeys(in_view)
        for visit in list(self.visits):
            if self._now_s - visit.last.time_s >= self._settings.cooldown_s + tunables.GRACE_S:
                self._end_visit(visit)
        return self._take_events()

    def flush(self) -> list[Event]:
        """End every visit now."""
        for track in list(self._tracks):
            self._end_track(track)
        for visit in list(self.visits):
            if visit.verdict == "recognized" and visit.resident is not None:
                self._cut_short[self._people[visit.resident].id] = visit.last.time_s
            self._end_visit(visit)
        return self._take_events()

    def judge(self, views: Sequence[View], shortcoming: Reason = "ambiguous") -> Visit:
        """The outcome of a whole visit that gave just these views: a still picture, or a recording."""
        first = Observation(None, Sight(0, Box(0, 0, 1, 1)), 1, lambda _: views[0], shortcoming=lambda: shortcoming)
        visit = self._open(first)
        visit.tracklets[0].add(replace(first, sight=replace(first.sight, time_s=tunables.FLICKER_S)))
        visit.tracklets[0].looked(checking=False)
        visit.took([(first, view) for view in views])
        self._weigh(visit)
        self.flush()
        self._cut_short.clear()
        return visit

    def visit_of(self, track: Hashable) -> Visit | None:
        tracklet = self._tracks.get(track)
        return next((visit for visit in self.visits if tracklet in visit.tracklets), None)

    def is_settled(self, track: Hashable) -> bool:
        """Whether the track has a name or `stranger`, and so needs less than every frame."""
        visit = self.visit_of(track)
        return (
            visit is not None
            and (visit.resident is not None or visit.verdict == "stranger")
            and not self._tracks[track].held
        )

    @property
    def present(self) -> list[Presence]:
        here = (visit for visit in self.visits if visit.is_in_view(self._now_s) and not visit.picture)
        return [self.announcer.presence(visit) for visit in here if visit.verdict or (visit.views and visit.tracklets)]

    def _observe(self, observation: Observation) -> None:
        visit = self.visit_of(observation.track) or self._open(observation)
        tracklet = self._tracks[observation.track]
        tracklet.add(observation)
        visit.saw(observation)
        if not observation.moved:
            return
        checking = bool(visit.views) and tracklet.needs_check(visit.resident)
        if checking or self._is_worth_a_look(visit, tracklet, observation):
            tracklet.looked(checking)
            visit = self._look(visit, tracklet, observation)
        visit = self._decide(visit, tracklet, over=False)
        if not visit.waited and observation.sight.time_s - visit.first_s >= self._settings.waiting_s:
            visit.waited = True
            self._announce(visit, self.announcer.waiting(visit, self._now_s))

    def _open(self, observation: Observation) -> Visit:
        tracklet = self._tracks[observation.track] = Tracklet(observation)
        self.visits.append(Visit(tracklet, self._matcher.match(ViewSet())))
        return self.visits[-1]

    def _is_worth_a_look(self, visit: Visit, tracklet: Tracklet, observation: Observation) -> bool:
        undecided = visit.resident is None
        return undecided and visit.worth(observation) * tracklet.waited_s(self._now_s) >= tunables.LOOK_PRICE_S

    def _look(self, visit: Visit, tracklet: Tracklet, observation: Observation) -> Visit:
        """Take a view. Those that are unlike the visit's are held aside, until they add up to another person."""
        view = observation.view(len(visit.looks(observation.sight.camera)) % 2 == 1)
        tracklet.held.append((observation, view))
        if visit.views:
            alone = ViewSet([view])
            likeness = self._matcher.compare(alone, [visit.views])[0]
            tracklet.suspicion += corroborated(likeness, visit.match, self._matcher.match(alone))
        if tracklet.suspicion <= min(-self.bounds.name, self.bounds.stranger - 1):
            return self._split(visit, tracklet)
        if tracklet.suspicion > self.bounds.stranger:
            visit.took(tracklet.held)
            tracklet.accept(observation)
            self._weigh(visit)
        return visit

    def _split(self, visit: Visit, tracklet: Tracklet) -> Visit:
        """The track has jumped to somebody else, who gets the views that were held aside."""
        tracklet.take_back()
        self._lose(visit, tracklet)
        newcomer = self._open(tracklet.held[0][0])
        newcomer.tracklets[0].add(tracklet.latest)
        newcomer.tracklets[0].looked(checking=False)
        newcomer.tracklets[0].accept(tracklet.latest)
        newcomer.took(tracklet.held)
        self._weigh(newcomer)
        return newcomer

    def _weigh(self, visit: Visit) -> None:
        """Bring up to date who it may be: which resident, and which of the other open visits."""
        if visit.resident is not None:
            return
        others = [other for other in self.visits if other is not visit and other.views]
        likeness = dict(zip(others, self._matcher.compare(visit.views, [other.views for other in others]), strict=True))
        match = self._matcher.match(visit.views)
        ratios, twins = match.log_ratios.copy(), []
        for other in others:
            if other.resident is not None and not other.picture:
                ratios[other.resident] += min(likeness[other], 0)  # this is how they look today
            if visit.first_s - other.last.time_s <= self._settings.cooldown_s:
                evidence = corroborated(likeness[other], match, other.match)
                twins.append(Twin(other, evidence + math.log(visit.prior_odds(other.last) / len(others)), evidence))
        visit.match = Match(ratios, len(self._people))
        visit.twin = max(twins, key=lambda twin: twin.odds, default=None)

    def _twin(self, visit: Visit, over: bool) -> Visit | None:
        """The open visit with the same face: at a name's odds, or at even ones if only `unsure` is at stake."""
        if visit.twin is None or visit.twin.visit not in self.visits:
            return None
        twin, odds, evidence = visit.twin
        match, settled = visit.match, over or visit.has_settled(self._now_s)
        if hastened(odds, settled) >= self.bounds.name:
            return twin
        if match.name_odds >= self.bounds.name or match.resident_odds <= self.bounds.stranger:
            only_unsure = twin.verdict == "unsure" and not twin.picture and (settled or match.resident_odds > 0)
        else:
            only_unsure = over
        return twin if only_unsure and twin.last.camera == visit.last.camera and min(odds, evidence) > 0 else None

    def _decide(self, visit: Visit, tracklet: Tracklet, over: bool) -> Visit:
        """Join the visit to another, or give the verdict that is due. `over` says that the track is ending."""
        if visit.resident is not None:
            return visit
        twin = self._twin(visit, over)
        if twin and twin.resident is None and not (visit.announced and twin.announced):
            return self._decide(self._join(visit, twin), tracklet, over)
        settled = over or visit.has_settled(self._now_s)
        named = visit.match.best if hastened(visit.match.name_odds, settled) >= self.bounds.name else None
        visit.earned = None if named is None else visit.earned or visit.sight
        resident = twin.resident if twin and named is None and not visit.announced else named
        if resident is not None:
            earlier = [other for other in self.visits if other.resident == resident]
            prior = max((tunables.LIVENESS_PRIORS[other.picture] for other in earlier), default=0)
            living = (
                tracklet.picture_check.run(resident, self._now_s, prior, over) if self._settings.picture_check else True
            )
            if living is None:
                return visit
            same = next((other for other in earlier if other.picture != living), None)
            if not living and len(visit.tracklets) > 1:  # whoever holds their own picture keeps their visit
                return self._set_apart(visit, tracklet, resident)
            if same and not visit.announced and visit.first_s - same.last.time_s <= self._settings.cooldown_s:
                return self._join(visit, same)
            if named is not None or not living:
                return self._name(visit, resident, living, tracklet.picture_check.vouched)
        over = over and len(visit.tracklets) == 1  # else another track may yet show more
        settled = over or visit.has_settled(self._now_s)
        if settled and visit.verdict != "stranger" and visit.last.time_s - visit.first_s >= tunables.FLICKER_S:
            if visit.match.resident_odds <= self.bounds.stranger and not visit.covered:
                visit.returning = self._strangers.recall(visit.views, self._now_s)
                self._say(visit, "stranger", -visit.match.resident_odds)
            elif over and visit.verdict is None:
                self._say(visit, "unsure")
        return visit

    def _name(self, visit: Visit, resident: int, living: bool, vouched: bool = False) -> Visit:
        visit.resident, visit.picture, visit.live = resident, not living, vouched or None
        away_s = visit.first_s - self._cut_short.get(self._people[resident].id, -math.inf)
        if visit.picture:
            self._say(visit, "unsure")
        elif away_s <= self._settings.cooldown_s and not visit.announced:
            visit.verdict, visit.waited = "recognized", True
            self.dropped["repeat"] += 1
        else:
            self._say(visit, "recognized", visit.match.name_odds)
        return visit

    def _set_apart(self, visit: Visit, tracklet: Tracklet, resident: int) -> Visit:
        visit.lose(tracklet, tracklet.first)
        self.visits.append(picture := Visit(tracklet, visit.match))
        picture.views = visit.views
        return self._name(picture, resident, living=False)

    def _join(self, one: Visit, other: Visit) -> Visit:
        """The visit that the household has heard of goes on, or else the earlier."""
        kept, joining = sorted(
            (one, other), key=lambda visit: (visit.verdict is None, not visit.announced, visit.first_s)
        )
        self.visits.remove(joining)
        kept.absorb(joining)
        self.dropped["repeat"] += 1
        self._weigh(kept)
        return kept

    def _say(self, visit: Visit, verdict: Verdict, odds: float | None = None) -> None:
        visit.verdict = verdict
        visit.confidence = None if odds is None else float(sigmoid(odds))
        if verdict == "unsure":
            self.dropped[visit.reason] += 1
        visit.company |= dict.fromkeys(other for other in self.visits if other.tracklets and other.views)
        self._announce(visit, self.announcer.verdict(visit, verdict, self._now_s))

    def _announce(self, visit: Visit, event: Event) -> None:
        visit.announced = True
        self._events.append(event)
        if self._on_news:
            self._on_news(visit)

    def _end_track(self, track: Hashable) -> None:
        if (visit := self.visit_of(track)) is None:
            return
        tracklet = self._tracks[track]
        if not tracklet.latest.moved:
            self.visits.remove(visit)
            self.dropped["never_moved"] += 1
        else:
            if (best := tracklet.best) and self._is_worth_a_look(visit, tracklet, best):
                visit = self._look(visit, tracklet, best)
            elif best and self._on_end:
                self._keep_for_the_record(visit, best.view(False))
            if self._tracks[track].held:
                visit = self._split(visit, tracklet)
            self._lose(visit, self._tracks[track])
        del self._tracks[track]

    def _keep_for_the_record(self, visit: Visit, view: View) -> None:
        """A name comes from the first views that will do, but a recording should have the best. It decides nothing."""
        if not visit.views or self._matcher.compare(ViewSet([view]), [visit.views])[0] > 0:
            visit.spare_views = visit.spare_views.plus([view])

    def _lose(self, visit: Visit, tracklet: Tracklet) -> None:
        self._decide(visit, tracklet, over=True)
        owner = next(one for one in self.visits if tracklet in one.tracklets)
        owner.lose(tracklet, tracklet.last)

    def _end_visit(self, visit: Visit) -> None:
        for track in [track for track, tracklet in self._tracks.items() if tracklet in visit.tracklets]:
            self._end_track(track)
        if visit not in self.visits:
            return
        self.visits.remove(visit)
        if visit.announced:
            self._events.append(self.announcer.left(visit, self._now_s))
            if self._on_end:
                self._on_end(visit)
        elif visit.verdict is None:
            self.dropped["flicker"] += 1
        visit.close()

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events
