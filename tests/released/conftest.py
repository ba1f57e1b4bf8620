import shutil
from pathlib import Path

import pytest

from tests.hub.site import run_here

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """A copy of what a release stored, as the current folder."""
    shutil.copytree(request.param, copy := tmp_path / request.param.name)
    monkeypatch.chdir(copy)
    return copy


@pytest.fixture
def palmgate(release):
    def run(state, *arguments, status=0):
        done = run_here(["palmgate", *map(str, arguments), "--state", state])
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run
