"""Ready commands for common cameras, and a list of those plugged in."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from firmware_bridge.cameras.command import Recipe
from firmware_bridge.cameras.raw import PIXEL_BYTES, RawLayout
from firmware_bridge.limits import CAMERA_START_S

GREY_BITS = {"Y16": 16, "Y14": 14, "Y12": 12, "Y10": 10}  # each is two bytes a pixel
FOURCCS = {  # V4L2's names for each of our formats, the best first
    "yuyv": ("YUYV",),
    "grey": ("GREY",),
    "mjpg": ("MJPG", "JPEG"),
    "yuv420": ("YU12",),
    "grey16": tuple(GREY_BITS),
    "z16": ("Z16",),
}
RPICAM_WIDTH_STEP = 128  # the Pi 4 pads rows to 64 bytes and the Pi 5 to 128, so such a width has no padding on either
VIDEO_DEVICES = Path("/sys/class/video4linux")
LINKS_BY_PORT = Path("/dev/v4l/by-path")  # not by-id, where the nodes of a camera with several sensors change places


class V4l2Mode(msgspec.Struct, frozen=True):
    """What `firmware_bridge.cameras.v4l2` is to get from a camera."""

    device: str
    format: str
    fourccs: tuple[str, ...]
    width: int
    height: int
    frame_rate: int | None  # None leaves the camera's own
    bits: int | None  # None is as many as the FOURCC says
    set_up: tuple[str, ...]  # a command to run first


def v4l2(
    device: Path,
    pixel_format: str,
    size: tuple[int, int],
    frame_rate: int | None = None,
    bits: int | None = None,
    arguments: Sequence[str] = (),
) -> Recipe:
    """`arguments` are for `v4l2-ctl`, which applies them before each start. They may name another FOURCC."""
    width, height = size
    fourccs = tuple(name for name in FOURCCS[pixel_format] if bits is None or GREY_BITS[name] in (16, bits))
    wanted = f"--set-fmt-video=width={width},height={height},pixelformat={fourccs[0]:4}"
    set_up = ("v4l2-ctl", f"--device={device}", wanted, *arguments) if arguments else ()
    named = tuple(re.findall(r"pixelformat=(\w{3,4})", " ".join(arguments))[-1:])
    mode = V4l2Mode(str(device), pixel_format, named or fourccs, width, height, frame_rate, bits, set_up)
    command = [sys.executable, "-P", "-m", "firmware_bridge.cameras.v4l2", msgspec.json.encode(mode).decode()]
    written = pixel_format if pixel_format in ("grey16", "z16") else "grey"
    return Recipe(f"the reader of {device}", command, RawLayout(written, width, height, width * PIXEL_BYTES[written]))


def rpicam_vid(layout: RawLayout, frame_rate: int, arguments: Sequence[str]) -> Recipe:
    mode = f"--width {layout.width} --height {layout.height} --framerate {frame_rate}"
    options = f"--timeout 0 --nopreview --verbose 0 --codec yuv420 {mode} --flush --output -"
    return Recipe("rpicam-vid", ["rpicam-vid", *options.split(), *arguments], layout)


def video_devices(folder: Path = VIDEO_DEVICES, links: Path = LINKS_BY_PORT) -> Iterator[tuple[Path, str]]:
    """Each V4L2 node with its driver's name for it, under a path that names its port where udev made one."""
    lasting = {link.resolve(): link for link in sorted(links.glob("*"), reverse=True)}  # `usb` wins over `usbv2`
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
