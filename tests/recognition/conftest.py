import pytest

from edge.core.state import StateFolder
from edge.gallery.gallery import Gallery
from edge.gallery.store import Store
from tests.recognition.rois import Door


@pytest.fixture
def door(tmp_path):
    with Store.open(StateFolder(tmp_path / "state")) as store:
        yield Door(Gallery(store))
