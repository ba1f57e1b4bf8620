import os
from pathlib import Path

import pytest

from tests.mosquitto import Mosquitto
from tests.needs import missing
from tests.processes import Process
from tests.v4l2_device import V4l2Device, build_driver


@pytest.fixture(scope="session")
def real_palms():
    """The folder of real palm sets, each with a manifest.csv."""
    folder = os.environ.get("PALMGATE_PALMS")
    if not folder or not Path(folder).is_dir():
        missing("real palms: set PALMGATE_PALMS to a folder of palm sets")
    return Path(folder).resolve()


@pytest.fixture
def mosquitto(tmp_path_factory):
    """A Mosquitto on a free loopback port, stopped after the test. Call `start()` on it."""
    broker = Mosquitto(tmp_path_factory.mktemp("mosquitto"))
    yield broker
    broker.stop()


@pytest.fixture
def spawn(tmp_path):
    """Starts a `palmgate` command on `tmp_path / "state"`. Whatever still runs after the test is killed."""
    started = []

    def start(command, *arguments, **options):
        folder = tmp_path / f"process-{len(started)}"
        started.append(Process([command, "--state", tmp_path / "state", *arguments], folder, **options))
        return started[-1]

    yield start
    for process in started:
        process.popen.kill()
        process.popen.wait()


@pytest.fixture(scope="session")
def v4l2_driver(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def v4l2_device(v4l2_driver, tmp_path_factory, monkeypatch):
    device = V4l2Device(tmp_path_factory.mktemp("v4l2"))
    monkeypatch.setenv("V4L2_FOLDER", str(device.folder))
    monkeypatch.setenv("LD_PRELOAD", str(v4l2_driver))
    return device
