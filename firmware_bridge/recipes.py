"""Ready commands for common cameras, and a list of those plugged in."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from firmware_bridge.camera import Recipe
from firmware_bridge.limits import CAMERA_START_S
from firmware_bridge.raw import RawLayout

FOURCC = {"grey": "GREY", "yuv420": "YU12", "yuyv": "YUYV", "mjpg": "MJPG", "grey16": "Y16 ", "z16": "Z16 "}
RPICAM_WIDTH_STEP = 128  # the Pi 4 pads rows to 64 bytes and the Pi 5 to 128, so such a width has no padding on either
VIDEO_DEVICES = Path("/sys/class/video4linux")


def opencv(device: Path, pixel_format: str, layout: RawLayout, frame_rate: int) -> Recipe:
    """`layout` is that of the grey frames which `firmware_bridge.v4l2` makes of the camera's."""
    mode = (FOURCC[pixel_format], layout.width, layout.height, frame_rate)
    command = [sys.executable, "-P", "-m", "firmware_bridge.v4l2", str(device), *map(str, mode)]
    return Recipe(f"the reader of {device}", command, layout)


def rpicam_vid(layout: RawLayout, frame_rate: int, arguments: Sequence[str]) -> Recipe:
    mode = f"--width {layout.width} --height {layout.height} --framerate {frame_rate}"
    options = f"--timeout 0 --nopreview --verbose 0 --codec yuv420 {mode} --flush --output -"
    return Recipe("rpicam-vid", ["rpicam-vid", *options.split(), *arguments], layout)


def v4l2_ctl(device: Path, layout: RawLayout, arguments: Sequence[str]) -> Recipe:
    """It sets no frame rate, because `--set-parm` prints its result among the frames."""
    mode = f"width={layout.width},height={layout.height},pixelformat={FOURCC[layout.format]}"
    options = [f"--device={device}", f"--set-fmt-video={mode}"]
    return Recipe("v4l2-ctl", ["v4l2-ctl", *options, *arguments, "--stream-mmap", "--stream-to=-"], layout)


def video_devices(folder: Path = VIDEO_DEVICES) -> Iterator[tuple[Path, str]]:
    """Each V4L2 node with its driver's name for it, under a path that survives replugging where udev made one."""
    lasting = {link.resolve(): link for link in Path("/dev/v4l/by-id").glob("*")}
    for name in sorted(folder.glob("video*/name"), key=lambda path: (len(path.parent.name), path)):
        node = Path("/dev", name.parent.name)
        yield lasting.get(node, node), name.read_text(errors="replace").strip()


def pi_cameras() -> list[str]:
    """The lines in which `rpicam-vid` lists its cameras and their modes, if it is installed."""
    if shutil.which("rpicam-vid"):
        with suppress(subprocess.TimeoutExpired):
            listing = subprocess.run(["rpicam-vid", "--list-cameras"], capture_output=True, timeout=CAMERA_START_S)
            return [line for line in listing.stdout.decode(errors="replace").splitlines() if line.strip()]
    return []
