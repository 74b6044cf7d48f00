import pytest

from support import doorsightd


@pytest.mark.parametrize("engine", ["hybrid", "classic"])
def test_residents_are_named_and_strangers_are_not(scene, gallery_for, engine):
    events = doorsightd("--gallery", gallery_for(engine), "--source", scene.clip)
    named = [event["name"] for event in events if event["event_type"] == "recognized"]
    assert sorted(named) == sorted(passage.name for passage in scene.passages if passage.name)
