import os
from datetime import UTC, datetime

import pytest

from edge.core.errors import PalmgateError
from edge.core.event import Stamp
from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.core.reasons import Denial, Matching
from edge.store.store import Store
from edge.store.vetoes import EVERYONE, Cause, Vetoes
from edge.system.state_folder import StateFolder
from edge.terminal.admission import judge
from tests.needs import missing


@pytest.fixture
def memory(tmp_path, monkeypatch):
    monkeypatch.setattr(StateFolder, "memory", tmp_path / "memory")
    return tmp_path / "memory"


def test_each_cause_is_lifted_by_itself(tmp_path, memory):
    person, stamp = "é/" * 64, Stamp("door", datetime(2027, 1, 1, tzinfo=UTC), True)
    with Store.open(StateFolder(tmp_path / "state")) as store:
        store.people.put(Person(person))
        palm = store.palms.add(person, PackedPalm("image", b"", (b"",)))
        for cause, who in ((Cause.REMOVAL, person), (Cause.HUB, person), (Cause.HUB, EVERYONE)):
            assert store.vetoes.lay(cause, who)
        assert judge(store, stamp, person, palm) is Denial.LOCKDOWN
        store.vetoes.lift_all(Cause.HUB)
        store.vetoes.lift(person, Cause.SUSPENSION)
        assert judge(store, stamp, person, palm) is Denial.BLOCKED
        store.vetoes.lift(person, Cause.REMOVAL)
        assert judge(store, stamp, person, palm) is Matching.MATCH


def test_another_user_s_file_in_memory_is_no_veto_and_the_command_says_so(tmp_path, memory):
    if os.geteuid() != 0:
        missing("root")
    vetoes = Vetoes(StateFolder(tmp_path / "state"))
    (tmp_path / "state").touch()  # so nothing can be made in it
    assert not vetoes.lay(Cause.REMOVAL, "ada")
    (file,) = memory.iterdir()
    os.chown(file, 65534, 65534)
    with pytest.raises(PalmgateError, match="CAN STILL GET IN"), vetoes.on_failure(Cause.REMOVAL, "ada"):
        raise PalmgateError("the card failed")
    (tmp_path / "state").unlink()
    (tmp_path / "state").mkdir()
    assert not vetoes.holds("ada")
