from datetime import UTC, datetime
from functools import cache

import numpy as np
import pytest

from edge.core.errors import StoreFault
from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.reasons import Matching
from edge.core.rules import Rules
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack
from edge.recognition.matching import cascade
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import palm_vector
from edge.store.store import Store
from edge.terminal.admission import admit
from firmware_bridge.frame import Modality
from tests.hands import ENROL_POSES, capture

IMAGE, DEPTH = Modality.IMAGE, Modality.DEPTH
STAMP = Stamp("front", datetime(2027, 3, 1, tzinfo=UTC), True)


@cache
def templates(hand, modality):
    return [Probe(capture(hand, pose, modality), None).template() for pose in ENROL_POSES]


def add(gallery, person, hand, modality=IMAGE):
    gallery.store.people.put(Person(person))
    return gallery.store.palms.add(person, pack(templates(hand, modality)))


def who(gallery, hand, modality=IMAGE):
    return cascade.identify(capture(hand, modality=modality), gallery, 1e-5).person


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.path.glob("gallery.db*"))


def test_changes_by_another_process_show_in_the_next_search(gallery, other):
    assert who(gallery, 0) is None
    add(other, "a", 0)
    add(other, "b", 1)
    assert (who(gallery, 0), who(gallery, 1)) == ("a", "b")
    other.store.people.remove("a")
    assert (who(gallery, 0), who(gallery, 1), gallery.count(IMAGE)) == (None, "b", 1)


def test_a_change_decrypts_only_the_palm_that_changed(gallery, other, monkeypatch):
    for number in range(5):
        add(other, str(number), 0)
    gallery.refresh()
    unseal, places = gallery.store.cipher.unseal, []
    monkeypatch.setattr(gallery.store.cipher, "unseal", lambda sealed, at: places.append(at) or unseal(sealed, at))
    palm = add(other, "new", 1)
    assert gallery.count(IMAGE) == gallery.count(IMAGE) == 6
    assert places == [("vector", palm, "new", "image")]


def test_a_follower_left_behind_by_the_feed_reloads(gallery, other):
    add(other, "a", 0)
    gallery.refresh()
    other.store.people.remove("a")
    with other.store.database.transaction():
        for _ in range(10_000):
            other.store.database.run("INSERT INTO changes (palm) VALUES (NULL)")
    add(other, "b", 1)
    assert other.store.database.value("SELECT count(*) FROM changes") == 10_000
    assert (gallery.count(IMAGE), who(gallery, 1)) == (1, "b")


def test_a_rolled_back_palm_is_forgotten(gallery, other):
    def abandon():
        with gallery.store.database.transaction():
            add(gallery, "a", 0)
            gallery.refresh()
            raise InterruptedError

    with pytest.raises(InterruptedError):
        abandon()
    add(other, "b", 1, DEPTH)
    assert (gallery.count(IMAGE), gallery.count(DEPTH)) == (0, 1)


def test_modalities_are_compared_only_with_their_own_kind(gallery):
    add(gallery, "a", 0)
    add(gallery, "b", 1, DEPTH)
    assert [who(gallery, hand, modality) for hand in (0, 1) for modality in Modality] == ["a", None, None, "b"]


def test_a_match_is_admitted_and_logged(gallery, store):
    event = admit(store, STAMP, "a", add(gallery, "a", 0))
    assert (event.event_type, event.reason, event.person) == (EventType.ACCEPT, Matching.MATCH, "a")
    assert list(store.events.read()) == [event]


def test_someone_removed_between_match_and_accept_is_denied(gallery, store, other):
    palm = add(gallery, "a", 0)
    other.store.people.remove("a")
    add(other, "a", 1)  # the id now belongs to another hand
    event = admit(store, STAMP, "a", palm)
    assert (event.event_type, event.reason, event.person) == (EventType.DENY, Matching.UNKNOWN_PALM, None)


def test_templates_and_vectors_are_not_in_the_clear(gallery, folder):
    add(gallery, "a", 0)
    assert templates(0, IMAGE)[0].to_bytes()[100:132] not in on_disk(folder)
    assert palm_vector(templates(0, IMAGE)).tobytes()[:32] not in on_disk(folder)


def test_removal_leaves_no_bytes_behind_while_the_store_is_open_elsewhere(gallery, store, other, folder):
    add(gallery, "erased-person", 0)
    add(gallery, "kept", 1)
    sealed = store.database.value("SELECT templates FROM palms ORDER BY id")
    pieces = [sealed[start : start + 16] for start in range(0, len(sealed) - 16, 200)]
    assert who(other, 0) == "erased-person"
    assert pieces[0] in on_disk(folder)
    assert store.people.remove("erased-person")
    assert not [piece for piece in [*pieces, b"erased-person"] if piece in on_disk(folder)]


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE palms SET person = 'b' WHERE id = 1",
        "UPDATE palms SET vector = x'00' WHERE id = 1",
        "UPDATE palms SET templates = (SELECT templates FROM palms WHERE id = 2) WHERE id = 1",
    ],
)
def test_a_damaged_or_moved_palm_matches_nobody_and_the_rest_still_do(gallery, store, harm, caplog):
    add(gallery, "a", 0)
    add(gallery, "b", 1)
    store.database.run(harm)
    assert (who(gallery, 0), who(gallery, 1)) == (None, "b")
    assert gallery.store.palms.damaged == {1}
    assert caplog.text.count("does not decrypt") == 1


def test_a_person_with_a_damaged_record_is_listed_but_not_admitted(gallery, store):
    palm = add(gallery, "a", 0)
    store.database.run("UPDATE people SET record = zeroblob(40)")
    assert [member.person for member in store.people.members()] == [Person("a", rules=Rules(suspended=True))]
    with pytest.raises(StoreFault):
        admit(store, STAMP, "a", palm)
    assert store.events.backlog() == 0
    assert store.people.remove("a")


def test_a_camera_has_one_pattern_and_it_is_encrypted(gallery, other, folder):
    assert gallery.pattern("front") is None
    for level in (0.25, 0.5):
        pattern = FixedPattern(np.full((16, 16), level, np.float32))
        other.set_pattern("front", pattern)
        assert gallery.pattern("front").to_bytes() == pattern.to_bytes()
        assert pattern.to_bytes()[:64] not in on_disk(folder)
    assert gallery.pattern("back") is None


@pytest.mark.parametrize(("modality", "most_bytes"), [(IMAGE, 2000), (DEPTH, 4000)])
def test_a_sample_fits_its_budget_on_disk(folder, modality, most_bytes):
    with Store.open(folder) as store, store.database.transaction():
        for number in range(300):
            add(Gallery(store), f"person-{number}", number % 3, modality)
    assert len(on_disk(folder)) / 900 <= most_bytes
