"""A V4L2 camera below the C library, for every process that a test starts. `v4l2_device.c` is its driver."""

import shutil
import subprocess
from pathlib import Path

from tests.needs import missing


def build_driver(folder):
    if not shutil.which("cc"):
        missing("a C compiler")
    source, library = Path(__file__).with_suffix(".c"), folder / "v4l2_device.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-o", library, source, "-ldl"], check=True)
    return library


class V4l2Device:
    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "video0"
        self.path.touch()
        (folder / "uevent").write_text("DEVNAME=video0\n")

    def offer(self, fourcc, width, height, stride):
        """The first format offered is the one that the driver falls back to."""
        code = int.from_bytes(fourcc.ljust(4).encode(), "little")
        with (self.folder / "modes").open("a") as modes:
            modes.write(f"{code:x} {width} {height} {stride} {2 * max(stride, width) * height}\n")

    def show(self, data):
        (self.folder / "next").write_bytes(data)
        (self.folder / "next").replace(self.folder / "frame")

    def turn(self, behaviour, on=True):
        (self.folder / behaviour).touch() if on else (self.folder / behaviour).unlink()

    @property
    def log(self):
        return (self.folder / "log").read_text().splitlines()

    def add_control(self, control, least, most, default, value=None):
        (self.folder / f"control-{control:x}").write_text(f"{least} {most} {default} {value or default}")

    def control(self, control):
        return int((self.folder / f"control-{control:x}").read_text().split()[-1])
