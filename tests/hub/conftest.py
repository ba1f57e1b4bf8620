from contextlib import closing

import pytest

from edge.hub.doors import commands
from tests.hands import HandFiles
from tests.hub.bench import Bench
from tests.hub.site import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture(scope="session")
def hands(tmp_path_factory):
    return HandFiles(tmp_path_factory.mktemp("hands"))


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "SIGN_SECONDS", 0)  # its doors sign only when the test lets them
    with closing(Bench(tmp_path)) as bench:
        yield bench
