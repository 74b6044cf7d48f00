"""The groups that the household's page offers for review."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from doorsight.base.arrays import unit
from doorsight.recognition.views import View, ViewSet
from doorsight_tools.gallery.recorded.grouping import GROUP_SIZE, group_visits
from doorsight_tools.gallery.recorded.visits import LoadedVisit

ONE, OTHER = np.eye(128, dtype=np.float32)[:2]


def visit(face, name=None):
    record = SimpleNamespace(verdict="recognized" if name else "unsure", name=name, nearest=[])
    return LoadedVisit(Path("a.visit"), record, ViewSet([View(unit(face), 0.9)]))


def test_no_chain_of_visits_joins_two_faces():
    chain = [visit((1 - share) * ONE + share * OTHER) for share in np.linspace(0, 1, 7).tolist()]
    groups = group_visits(chain, "sface")
    assert 1 < len(groups) < len(chain)
    assert not any(chain[0] in group and chain[-1] in group for group in groups)


def test_a_group_fits_in_one_look_and_holds_one_name():
    groups = group_visits([visit(ONE, name) for name in [None, "Ada", "Ben"] * 8], "sface")
    assert sum(map(len, groups)) == 24
    assert max(map(len, groups)) == GROUP_SIZE
    assert all(len({one.record.name for one in group} - {None}) <= 1 for group in groups)
