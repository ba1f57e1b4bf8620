import os
import signal

import pytest

from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit
from tests.mosquitto import eventually


@pytest.fixture
def camera(state):
    state.mkdir()
    camera = SimulatedCamera()
    with serving(state / "bridge.sock", camera):
        yield camera


def present(camera, hand, poses, frames=2):
    return [camera.present(Visit(SimulatedHand(hand), Modality.IMAGE, pose, frames, 3)) for pose in poses][-1]


def test_both_hands_are_enrolled_through_the_daemon_and_open_nothing_meanwhile(camera, spawn, palmgate):
    daemon = spawn("run").says("camera is working")
    keyboard, terminal = os.openpty()
    enroll = spawn("enroll", "ada", "--name", "Ada", "--replace", stdin=terminal).says("sample 1 of 3")
    assert "another enrolment" in palmgate("enroll", "bo").err
    present(camera, 1, range(3))
    assert present(camera, 1, [3], frames=15).wait(60)
    enroll.says("other hand")
    os.write(keyboard, b"y\n")
    enroll.says("sample 1 of 3", times=2)
    assert present(camera, 2, range(4)).wait(60)

    assert (enroll.status(), daemon.out) == (0, "")
    assert [(line["name"], line["palms"]) for line in palmgate("list", "--json").lines] == [("Ada", 2)]
    present(camera, 2, [4])
    assert eventually(lambda: daemon.out).endswith("\taccept\tmatch\tada\n")
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 1), (signal.SIGKILL, -signal.SIGKILL)])
def test_ending_the_command_stores_nothing_and_gives_the_door_back(camera, spawn, palmgate, ending, status):
    daemon = spawn("run").says("camera is working")
    enroll = spawn("enroll", "ada").says("sample 1 of 3")
    present(camera, 1, range(3))
    enroll.says("last check").popen.send_signal(ending)
    assert enroll.status() == status
    present(camera, 1, [3, 4])
    assert "\tdeny\tunknown_palm\t" in eventually(lambda: daemon.out)
    assert palmgate("list").out == ""


def test_bridge_alone_is_enough(camera, spawn, palmgate):
    enroll = spawn("enroll", "ada").says("sample 1 of 3")
    assert palmgate("run").status == 2
    present(camera, 1, range(4))
    assert (enroll.status(), enroll.out) == (0, "Enrolled ada with 3 samples.\n")
