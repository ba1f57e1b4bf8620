import pytest

from edge.gallery.gallery import Gallery
from edge.store.store import Store
from edge.system.state_folder import StateFolder


@pytest.fixture
def folder(tmp_path):
    return StateFolder(tmp_path / "state ?#%")


@pytest.fixture
def store(folder):
    with Store.open(folder) as store:
        yield store


@pytest.fixture
def gallery(store):
    return Gallery(store)


@pytest.fixture
def other(folder, store):
    """The same gallery through a second connection, as another process has it."""
    with Store.open(folder) as second:
        yield Gallery(second)
