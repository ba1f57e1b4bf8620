"""The installed bridge, on the kernel's test camera (vivid) and on the loopback camera that plays palms."""

import json

import numpy as np
import pytest

from tests.board import config
from tests.board.board import MEMBER, MEMBERS_HAND

VIVID = {"device": "/dev/video5", "width": 640, "height": 360, "frame_rate": 5, "format": "yuyv"}
GREY_RAMP = 20  # among vivid's test patterns
NEXT_FRAME = "python3 -S /srv/guest/frame.py"
PADDED = "--set-fmt-video=width=640,height=360,pixelformat=GREY,bytesperline=704"


def plug_in(board, planes=1):
    board.run(
        f"modprobe vivid node_types=1 num_inputs=1 input_types=0 vid_cap_nr=5 multiplanar={planes}; udevadm settle"
    )
    control(board, f"test_pattern={GREY_RAMP}")


def control(board, setting):
    board.run(f"v4l2-ctl --device={VIVID['device']} --set-ctrl={setting}")


def use(board, **camera):
    """The bridge alone is restarted, which is quicker."""
    board.write(config.PATH, config.text(camera=camera))
    board.run("systemctl restart palmgate-bridge")


def wait_for_frames(board):
    board.run(f"{NEXT_FRAME} >/dev/null; sleep 1")  # the daemon asks again twice a second


def assert_sees_the_ramp(board):
    width, height, pixels = json.loads(board.run(NEXT_FRAME))
    assert (width, height) == (VIVID["width"], VIVID["height"])
    high_bytes = np.frombuffer(bytes.fromhex(pixels), np.uint8).reshape(height, width, -1)[..., -1]
    below_the_caption = high_bytes[-60:]
    ramp = np.linspace(0, 255, width)
    assert np.abs(below_the_caption - ramp).max() < 24  # the luma of a colour format runs from 16 to 235


@pytest.mark.parametrize(
    "camera",
    [
        {"format": "yuyv"},
        {"format": "grey"},
        {"format": "yuv420"},
        {"format": "grey16"},
        {"format": "grey", "source": "v4l2-ctl", "arguments": [PADDED]},
        {
            "format": "grey16",
            "source": "v4l2-ctl",
            "arguments": [PADDED.replace("GREY", "Y10 ").replace("704", "1408")],
        },
    ],
    ids=["yuyv", "grey", "yuv420", "grey16", "padded", "padded-10-bits"],
)
def test_each_format_gives_the_cameras_picture(board, camera):
    plug_in(board)
    use(board, **VIVID | camera)
    assert_sees_the_ramp(board)
    if "arguments" in camera:
        assert camera["arguments"][0].split("=")[-1] in board.run(
            f"v4l2-ctl --device={VIVID['device']} --get-fmt-video"
        )


def test_a_multi_planar_driver_gives_its_picture(board):
    plug_in(board, planes=2)
    use(board, **VIVID)
    assert_sees_the_ramp(board)


@pytest.mark.parametrize(("camera", "cause"), [({"format": "mjpg"}, "has no mjpg"), ({"height": 362}, "640x360")])
def test_what_the_camera_lacks_is_named(board, camera, cause):
    plug_in(board)
    use(board, **VIVID | camera)
    status, output = board.attempt(NEXT_FRAME)
    assert status == 1
    assert cause in output


def test_a_camera_that_fails_or_is_unplugged_is_a_fault_until_it_is_back(board):
    plug_in(board)
    use(board, **VIVID)
    wait_for_frames(board)
    driver = "/sys/bus/platform/drivers/vivid"
    set_control = f"v4l2-ctl --device={VIVID['device']} --set-ctrl"
    for harm, mend in [
        (f"{set_control}=inject_fatal_streaming_error=1", ""),
        (f"{set_control}=percentage_of_dropped_buffers=100", f"{set_control}=percentage_of_dropped_buffers=0"),
        (f"{set_control}=disconnect=1", ""),
        (f"echo vivid.0 >{driver}/unbind", f"echo vivid.0 >{driver}/bind"),
    ]:
        wire = board.watch()
        board.run(harm)
        wire.event("fault", reason="no_camera")
        board.run(mend)
        wire.event("fault_cleared", reason="no_camera")
        assert wire.levels == []
    assert board.unit("palmgate-bridge", "NRestarts") == "0"


def test_a_damaged_frame_is_no_fault(board):
    plug_in(board)
    use(board, **VIVID)
    wait_for_frames(board)
    wire = board.watch()
    control(board, "inject_v4l2_buf_flag_error=1")
    assert_sees_the_ramp(board)
    assert not [event for event in wire.messages("event") if event["event_type"] == "fault"]


def test_a_palm_is_let_in_through_v4l2_ctl_too(board):
    use(board, source="v4l2-ctl", arguments=["--set-ctrl=sustain_framerate=0"])
    wait_for_frames(board)
    assert board.present(MEMBERS_HAND) == ("accept", "match", MEMBER)
