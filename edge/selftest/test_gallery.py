"""The door's own gallery, read through a connection that cannot write."""

import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest

from edge.core.errors import StoreFault
from edge.core.event import EventType
from edge.core.reasons import Fault
from edge.gallery.gallery import Gallery
from edge.recognition.matching.template import Template
from edge.store.store import Store
from edge.system.state_folder import StateFolder

_RESTORE = "Run `palmgate restore --replace` with the latest backup, on a new card if this recurs"
_MOST_NAMED = 5


def test_gallery_file_is_sound(store: Store) -> None:
    with _restore_on_fault():
        if not store.database.is_sound():
            pytest.fail(f"{store.database.path} is damaged. {_RESTORE}")


def test_gallery_people_and_palms_decrypt(store: Store, record_property: Callable[[str, str], None]) -> None:
    with _restore_on_fault():
        people = store.people.ids()
        # Whoever seems damaged is read again, since an enrolment or a removal may have come between two reads.
        damaged = [person for person in people if not (_is_whole(store, person) or _is_whole(store, person))]
    record_property("people", f"{len(people):,} enrolled")
    if damaged:
        pytest.fail(
            f"damaged records: {len(damaged):,}, such as {', '.join(damaged[:_MOST_NAMED])}."
            " Remove those people and enrol them again, or restore a backup"
        )


def test_gallery_site_patterns_and_log_are_readable(store: Store) -> None:
    with _restore_on_fault():
        store.site.get()
        for camera in store.palms.cameras():
            Gallery(store).pattern(camera)
        for event in store.events.read():
            if event.event_type is EventType.GAP and event.reason is Fault.STORE_DAMAGED:
                pytest.fail(f"event {event.seq} is damaged. Make a backup, and restore it on a new card")


@pytest.mark.usefixtures("store")
def test_gallery_key_is_private(folder: StateFolder) -> None:
    if folder.key.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        pytest.fail(f"other users may open the key. Run `chmod 600 {folder.key}`")


def test_gallery_and_config_are_open_to_their_owner(folder: StateFolder) -> None:
    """A file that root has copied in works under sudo, and stops the service."""
    if not folder.path.is_dir():
        pytest.skip(f"there is no gallery in {folder.path} yet")
    owner = folder.path.stat().st_uid
    needs = {folder.database: stat.S_IWOTH} | dict.fromkeys((folder.key, folder.config, folder.pairing), stat.S_IROTH)
    for file, right in needs.items():
        if owner != 0 and file.exists() and file.stat().st_uid != owner and not file.stat().st_mode & right:
            pytest.fail(f"the folder's owner cannot use {file}. Run `chown -R --reference={folder.path} {folder.path}`")


def _is_whole(store: Store, person: str) -> bool:
    try:
        store.people.get(person)
    except StoreFault:
        return False
    templates = [[Template.from_bytes(sample) for sample in palm.samples] for palm in store.palms.of(person)]
    return len(templates) == store.palms.count_of(person)


@contextmanager
def _restore_on_fault() -> Iterator[None]:
    try:
        yield
    except StoreFault as fault:
        pytest.fail(f"{fault}. {_RESTORE}")
