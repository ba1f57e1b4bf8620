"""Scenes with no hand in them: heaps of shapes, textures, rods, faces and writing, at every scale."""

import string

import cv2
import numpy as np

from palmgate_models.training.chance import Array, Rng, blur, clouds, log_uniform

SIDE = 224
SHAPE = (SIDE, SIDE)


def random_clutter(rng: Rng) -> Array:
    """(SIDE, SIDE) uint8."""
    scene = _litter(rng) if rng.random() < 0.3 else random_paint(rng, SHAPE)
    for size in np.sort([log_uniform(rng, 8, 170) for _ in range(int(log_uniform(rng, 4, 130)))])[::-1]:
        side = int(size)
        top, left = rng.integers(0, SIDE - side, 2)
        patch = scene[top : top + side, left : left + side]
        cover = THINGS[rng.integers(len(THINGS))](rng, side)
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360) * (rng.random() < 0.6), 1)
        cover = blur(cv2.warpAffine(cover, turn, (side, side)).astype(np.float32) / 255, log_uniform(rng, 0.3, 1.5))
        paint = random_paint(rng, (side, side))
        if rng.random() < 0.5:  # rounded, and lit from one side
            bulge = np.roll(blur(cover, min(6, side * rng.uniform(0.02, 0.1))), rng.integers(-2, 3, 2), (0, 1))
            paint *= 1.1 - rng.uniform(0.4, 1.1) * (1 - bulge)
        patch += cover * (paint - patch)
    for octave in (2, 4, 8, 16, 32) if rng.random() < 0.5 else ():
        scene *= 1 + rng.uniform(0, 0.1) * clouds(rng, SHAPE, octave)
    if rng.random() < 0.5:  # nothing in nature is straight
        grain = log_uniform(rng, 10, 60)
        rows, columns = (axis + 0.13 * grain * clouds(rng, SHAPE, grain) for axis in np.indices(SHAPE, np.float32))
        scene = cv2.remap(scene, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(scene.clip(0, 255), np.uint8)


def random_paint(rng: Rng, shape: tuple[int, int]) -> Array:
    """Plain, cloudy, streaked or spotted paint."""
    texture = rng.uniform(0, 0.25) * clouds(rng, shape, max(shape) / rng.uniform(1, 3))
    kind, grain, strength = rng.random(), log_uniform(rng, 1.3, 12), log_uniform(rng, 0.03, 0.5)
    if kind < 0.3:
        texture += strength * (clouds(rng, shape, grain) + clouds(rng, shape, 3 * grain)) / 1.4
    elif kind < 0.45:
        streaks = clouds(rng, (shape[0] // int(rng.integers(4, 30)) + 1, shape[1]), grain)
        texture += strength * cv2.resize(streaks, shape[::-1])
    elif kind < 0.55:
        texture += strength * np.tanh(4 * clouds(rng, shape, grain) + rng.normal(0, 2))
    return np.asarray(rng.uniform(8, 240) * np.exp(texture), np.float32)


def _litter(rng: Rng) -> Array:
    """Many small strokes: grass, fur, gravel or leaves."""
    scene, length = random_paint(rng, SHAPE).clip(0, 255).astype(np.uint8), log_uniform(rng, 3, 30)
    count, thickness = int(log_uniform(rng, 100, 1200)), log_uniform(rng, 1, 9)
    starts = rng.uniform(0, SIDE, (count, 2))
    angles = clouds(rng, SHAPE, 60)[*starts.astype(int).T] + rng.normal(0, log_uniform(rng, 0.1, 2), count)
    ends = starts + length * rng.uniform(0.3, 1.5, (count, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    tones, outlined = rng.uniform(70, 180) * np.exp(rng.normal(0, rng.uniform(0.1, 0.5), count)), rng.random() < 0.4
    for (start, end), tone in zip(np.stack([starts, ends], axis=1).astype(int).tolist(), tones, strict=True):
        width = max(1, round(thickness * rng.uniform(0.5, 1.3)))
        if outlined:
            cv2.line(scene, start, end, tone / 2, width + 2)
        cv2.line(scene, start, end, tone, width)
    return blur(scene.astype(np.float32), rng.uniform(0.5, 1.3))


def _blank(side: int) -> Array:
    return np.zeros((side, side), np.uint8)


def _oval(rng: Rng, side: int) -> Array:
    half = side // 2
    thickness = cv2.FILLED if rng.random() < 0.8 else int(rng.integers(1, 2 + side // 12))
    return cv2.ellipse(
        _blank(side), (half, half), (half - 1, int(half * rng.uniform(0.2, 1))), 0, 0, 360, 255, thickness
    )


def _box(rng: Rng, side: int) -> Array:
    left, top = (side * rng.uniform(0.12, 0.48, 2)).astype(int).tolist()
    return cv2.rectangle(_blank(side), (left, top), (side - left, side - top), 255, cv2.FILLED)


def _shard(rng: Rng, side: int) -> Array:
    return cv2.fillPoly(_blank(side), [rng.integers(0, side, (rng.integers(3, 7), 2), np.int32)], 255)


def _blot(rng: Rng, side: int) -> Array:
    return np.asarray(_oval(rng, side) * (clouds(rng, (side, side), side / rng.uniform(2, 7)) > rng.normal(-0.3, 0.4)))


def _rods(rng: Rng, side: int) -> Array:
    """Slats, spokes, legs or folds, which a careless network takes for fingers."""
    cover, count, fan = _blank(side), int(rng.integers(1, 10)), rng.uniform(0, 1)
    thickness = max(1, int(side / max(count, 4) * rng.uniform(0.05, 0.7)))
    for place in np.linspace(0.15, 0.85, count) + rng.normal(0, 0.015, count):
        ends = side * np.array([[place, rng.uniform(0.08, 0.25)], [0.5 + (place - 0.5) * fan, 0.9]])
        cv2.polylines(cover, [ends.astype(np.int32)], False, 255, thickness)
    return cover


def _face(rng: Rng, side: int) -> Array:
    def oval(x: float, y: float, width: float, height: float, value: float) -> None:
        centre, axes = np.rint(side * (np.array([[x, y], [width, height]]) + rng.normal(0, 0.008, (2, 2))).clip(0))
        cv2.ellipse(cover, centre.astype(int).tolist(), axes.astype(int).tolist(), 0, 0, 360, value, cv2.FILLED)

    cover = _blank(side)
    oval(0.5, 0.8, 0.18, 0.18, 220)
    oval(0.5, 0.45, 0.3, 0.4, 255)
    for x in (0.37, 0.63):
        oval(x, 0.4, 0.06, 0.025, 30)
        oval(x, 0.32, 0.08, 0.01, 80)
    oval(0.5, 0.56, 0.05, 0.015, 140)
    oval(0.5, 0.68, 0.11, 0.02, 60)
    return cover


def _writing(rng: Rng, side: int) -> Array:
    cover, height = _blank(side), max(6, side // int(rng.integers(2, 12)))
    for line in range(height, side, height):
        words = "".join(rng.choice(list(string.ascii_letters + " " * 9), 24))
        cv2.putText(cover, words, (0, line), cv2.FONT_HERSHEY_SIMPLEX, height / 32, 255, 1 + height // 14)
    return cover


THINGS = (_oval, _oval, _box, _box, _box, _shard, _shard, _blot, _blot, _rods, _rods, _rods, _face, _writing)
