import pytest

from edge.core.state import StateFolder
from edge.gallery.gallery import Gallery
from edge.gallery.store import Store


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
