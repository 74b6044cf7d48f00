"""The share of strangers' visits that get a name, by gallery size, photographs, view quality and length of visit.

The people are LFW's residents and strangers, whom no statistic was fitted on. Each stranger walks past random cameras
once, and those recorded views are then played to many random galleries. Usage: false_names.py [hybrid|classic]
"""

import sys
from collections import Counter, defaultdict

from measuring import MODELS, SHARED

# isort: split
import numpy as np

from doorsight import Settings
from doorsight.gallery.loaded import LoadedGallery
from doorsight.recognition.views import FAIR_QUALITY, GOOD_QUALITY
from doorsight.vision.faces import Box
from doorsight.visits.matcher import Matcher
from doorsight.visits.visit import Visit
from doorsight_tools.gallery.training.assemble import assemble
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.models import pretrained
from doorsight_tools.models.background.survey import MeasuredWalk, Surveyed, survey

GALLERIES = [(1, 1, 4), (1, 10, 4), (8, 1, 6), (8, 10, 4), (40, 1, 6), (40, 10, 4), (200, 1, 4)]
"""People, photographs of each, and how many such galleries."""


def is_named(matcher: Matcher, passage: MeasuredWalk, moments: list[tuple[int, float]]) -> bool:
    visit, qualities = Visit(0, 0, 0, Box(0, 0, 1, 1)), [matcher.background.quality(cues) for cues in passage.cues]

    def look(index: int, time_s: float) -> None:
        visit.views = visit.views.plus(matcher.view(passage.views[index], qualities[index]))
        visit.chooser.took(qualities[index], time_s)
        visit.match = matcher.match(visit.views)

    for index, time_s in moments:
        visit.note(time_s, qualities[index])
        if visit.chooser.wants(qualities[index], time_s, visit.is_promising(matcher.threshold)):
            look(index, time_s)
        if visit.name_due(over=False) is not None:
            return True
    if visit.chooser.wants_last(max(qualities), visit.is_promising(matcher.threshold)):
        look(int(np.argmax(qualities)), visit.tracked_s)
    return visit.name_due(over=True) is not None


def tally(matcher: Matcher, strangers: list[Surveyed], rng: np.random.Generator) -> Counter:
    counts: Counter = Counter()
    for passage in (passage for stranger in strangers for passage in stranger.passages):
        walk = list(enumerate(passage.times_s))
        stay = walk + [(int(rng.choice(range(len(walk))[-4:])), 3 + time_s) for time_s in np.geomspace(0.3, 600, 40)]
        quality = max(map(matcher.background.quality, passage.cues))
        grade = "good" if quality >= GOOD_QUALITY else "fair" if quality >= FAIR_QUALITY else "poor"
        walked = is_named(matcher, passage, walk)
        for kind, named in (("walk", walked), (grade, walked), ("ten minutes", is_named(matcher, passage, stay))):
            counts.update({(kind, "visits"): 1, (kind, "named"): int(named)})
    return counts


def main() -> None:
    parts = pretrained.engine_parts("classic" if "classic" in sys.argv else "hybrid", "gabor", MODELS)
    albums = defaultdict(list)
    for photo in filter(None, survey(sorted((SHARED / "data/lfw").glob("[rs]*/*/*.jpg")), parts)):
        albums[photo.person].append(photo)
    rng, kinds = np.random.default_rng(0), ("walk", "poor", "fair", "good", "ten minutes")
    print("people photographs visits", *kinds, sep="\t")
    for size, photographs, repeats in GALLERIES:
        counts: Counter = Counter()
        for _ in range(repeats):
            chosen = rng.choice([name for name in albums if len(albums[name]) > photographs // 2], size, replace=False)
            people = {name: Album([[photo.sample] for photo in albums[name][:photographs]]) for name in chosen}
            matcher = Matcher(LoadedGallery(assemble(people, [], parts)), Settings().false_name_rate)
            counts += tally(matcher, [photos[0] for name, photos in albums.items() if name not in people], rng)
        rates = (f"{100 * counts[kind, 'named'] / max(counts[kind, 'visits'], 1):.2f}%" for kind in kinds)
        print(size, photographs, counts["walk", "visits"], *rates, sep="\t", flush=True)


if __name__ == "__main__":
    main()
