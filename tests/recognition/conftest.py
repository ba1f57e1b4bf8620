import pytest

from edge.gallery.gallery import Gallery
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from tests.recognition.rois import Door


@pytest.fixture
def door(tmp_path):
    with Store.open(StateFolder(tmp_path / "state")) as store:
        yield Door(Gallery(store))
