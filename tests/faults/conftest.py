import random

import pytest

from tests.faults import palms
from tests.faults.door import Door
from tests.faults.size import SEED
from tests.hub.site import Site


@pytest.fixture
def chance():
    return random.Random(SEED)


@pytest.fixture
def door(tmp_path):
    """With ada and bob enrolled, and its daemon not yet started."""
    with Door(tmp_path, tmp_path / "state") as door:
        with door.store() as store:
            palms.enrol(store)
        yield door


@pytest.fixture
def site(tmp_path):
    """A hub that has ada and bob, its broker, and the paired terminal `front`, which is not yet started."""
    with Site(tmp_path) as site:
        site.start_broker()
        site.server = site.start("hub", "hub", "serve")
        site.pair("front")
        site.hub = site.store("hub")
        palms.enrol(site.hub)
        yield site
