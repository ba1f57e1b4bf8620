"""Cameras' programs that show a simulated hand: `python shape_cameras.py FOLDER picture|depth|lamps`.

The file `scene` in the folder says what is in view. The lamps are the simulated GPIO lines 1 to 3 there.
"""

import json
import sys
import time
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand, empty_scene

PERIOD, LATENCY, READOUT, POSE = 1 / 15, 0.08, 0.02, 3
COMING = 3 * PERIOD  # the depth shows a new scene first, since the two streams are not in step
LEVELS = 0.3 + 0.7 * np.eye(4, 3)
DEPTH_SIZE, DEPTH_CORNER = (200, 150), (26, 14)  # it sees more than the picture, whose 160x120 begin there
NOISE = np.random.default_rng(0).standard_normal(2 * 640 * 480, np.float32)


class ShapeCameras:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.show("nobody")

    def show(self, scene):
        (self.folder / "next").write_text(scene)
        (self.folder / "next").replace(self.folder / "scene")

    def _stream(self, kind):
        return f'source = "command"\ncommand = {json.dumps([sys.executable, __file__, str(self.folder), kind])}\n'

    def plain(self):
        return f"[camera]\n{self._stream('picture')}"

    def with_lamps(self, lines=(1, 2, 3)):
        keys = f'simulate = "{self.folder}"\ngamma = 1\nlines = {[*lines]}\n'
        return f"[camera]\n{self._stream('lamps')}[camera.lamps]\n{keys}"

    def with_depth(self, crop=(*DEPTH_CORNER, 160, 120)):
        keys = "format = 'z16'\nwidth = {}\nheight = {}\ndepth_unit = 0.01\nfocal_length = 212.5\n".format(*DEPTH_SIZE)
        return f"{self.plain()}[camera.depth]\n{self._stream('depth')}{keys}" + (f"crop = {[*crop]}\n" if crop else "")


@cache
def images(scene, kind):
    if scene == "nobody":
        return np.zeros(DEPTH_SIZE[::-1]) if kind == "depth" else empty_scene(Modality.IMAGE, 0).pixels
    hand = SimulatedHand(1).printed() if scene == "print" else SimulatedHand(1)
    if kind == "lamps":
        return np.array([hand.lit(each.tolist(), POSE).pixels for each in LEVELS], np.float32)
    if kind == "picture":
        return hand.paired(POSE).pixels
    depth, (x, y) = np.zeros(DEPTH_SIZE[::-1]), DEPTH_CORNER
    depth[y : y + 120, x : x + 160] = hand.paired(POSE).depth.pixels * (scene != "no depth")
    return depth


def is_on(line, times):
    levels, since = np.array([[0, 0], *(row.split() for row in line.read_text().splitlines())], float).T
    return levels[np.searchsorted(since, times) - 1].astype(np.float32)[:, None]


def play(folder, kind):
    for scene in ("nobody", "hand", "print"):
        images(scene, kind)
    began = time.monotonic()
    for number in count():
        due = began + number * PERIOD
        time.sleep(max(due - time.monotonic(), 0))
        scene = (folder / "scene").read_text()
        is_coming = kind == "picture" and time.time() - (folder / "scene").stat().st_mtime < COMING
        light = images("nobody" if is_coming else scene, kind)
        if light.ndim == 3:
            *lit, dark = light
            rows = due - LATENCY + np.linspace(0, READOUT, len(dark))
            light = dark + sum((each - dark) * is_on(folder / str(line), rows) for line, each in enumerate(lit, 1))
        noisy = light + (light > 0) * NOISE[number * 997 % light.size :][: light.size].reshape(light.shape)
        sys.stdout.buffer.write(noisy.astype("<u2") if kind == "depth" else noisy.clip(0, 255).astype(np.uint8))
        sys.stdout.flush()


if __name__ == "__main__":
    play(Path(sys.argv[1]), sys.argv[2])
