"""What the guest's camera can be shown: real palms if PALMGATE_PALMS has them, or else simulated hands."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand

REAL = Path(os.environ.get("PALMGATE_PALMS", "")).resolve() / "polyu-ccd-hand"
HANDS = range(1, 11)
SAMPLES, PROBE = (1, 2, 3), 4  # a real probe is from a later visit
FILM_FRAMES = 12  # more than the bridge looks back for a frozen picture


def picture(hand, pose):
    if REAL.is_dir():
        visit, sample = divmod(pose - 1, 3)
        return np.asarray(Image.open(REAL / f"{hand:04}_{visit + 1}_{sample + 1:02}.png").convert("L"))
    return SimulatedHand(hand).frame(Modality.IMAGE, pose).pixels


def size():
    return picture(1, 1).shape[::-1]


def prepare(folder):
    """Each picture as HAND-POSE.png, and as a film in which it has a sensor's noise."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    pictures = {f"{hand}-{pose}": picture(hand, pose) for hand in HANDS for pose in (*SAMPLES, PROBE)}
    for name, pixels in (pictures | {"empty": np.full(size()[::-1], 16, np.uint8)}).items():
        Image.fromarray(pixels).save(folder / f"{name}.png", compress_level=1)
        film = pixels + rng.integers(-1, 2, (FILM_FRAMES, *pixels.shape))
        film.clip(0, 255).astype(np.uint8).tofile(folder / f"{name}.film")
    (folder / "size").write_text("{} {}".format(*size()))
