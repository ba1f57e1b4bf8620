"""Hands with skin, creases, rings, sleeves, light and shadow, ready to be laid over a scene."""

from dataclasses import dataclass

import cv2
import numpy as np

from palmgate_models.training.anatomy import GRID, SHAPE, UNIT, WEB, Anatomy, Limb, random_anatomy, to_pixels
from palmgate_models.training.chance import Array, Rng, blur, clouds, jitter, log_uniform

MID_GREY = 110  # of the palm in a sprite
CREASES = (0.05, 0.6)  # how dark they may be, in log grey before they are blurred
PRINCIPAL_LINES = (  # three control points each: heart, head, life and fate
    (-0.95 + 0.62j, 0.6j, 0.5 + 0.12j),
    (0.95 + 0.55j, 0.1 + 0.6j, -0.6 + 1.15j),
    (0.95 + 0.6j, -0.1 + 0.9j, 0.05 + 2.05j),
    (0.1 + 0.4j, -0.1 + 1.2j, 2.0j),
)
_T = np.linspace(0, 1, 9)
BEZIER = np.stack([(1 - _T) ** 2, 2 * _T * (1 - _T), _T**2], axis=1)


@dataclass(frozen=True, slots=True, eq=False)
class Sprite:
    layers: Array  # (h, w, 4) uint8: brightness times cover, cover, skin, and the shadow that it casts
    landmarks: Array  # as in `Anatomy`, but x + iy in these pixels
    splay: float

    def shrunk(self, factor: float) -> "Sprite":
        layers = cv2.resize(self.layers, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        return Sprite(layers, (self.landmarks + 0.5 + 0.5j) * factor - 0.5 - 0.5j, self.splay)


def random_sprite(rng: Rng, creases: tuple[float, float] = CREASES) -> Sprite:
    anatomy = random_anatomy(rng)
    skin = (anatomy.height > 0).astype(np.float32)
    shade = _light(rng, anatomy.height) * _complexion(rng, anatomy, creases)
    shade /= np.median(shade[np.abs(GRID - 0.8j) < 0.7])
    for finger in anatomy.fingers:
        if rng.random() < 0.12:
            _ring(rng, finger, shade)
    if rng.random() < 0.15:  # its dimmest parts are lost against the scene
        skin *= (blur(shade * skin, 0.7) > rng.uniform(0.2, 0.5)) | (np.abs(GRID - 0.7j) < 0.9)
    cover = _dress(rng, anatomy.arm, shade, skin)
    shadow = blur(np.roll(cover, rng.normal(0, 5, 2).astype(int), (0, 1)), log_uniform(rng, 1.5, 7))
    if rng.random() < 0.3:  # a rim of something else: a halo, backlight, or a dark gap between fingers
        fringe = (blur(cover, rng.uniform(0.5, 2.5)) > rng.uniform(0.25, 0.6)) & (cover == 0)
        shade[fringe], cover[fringe] = rng.choice([0.1, 0.4, 1.3, 1.8]), 1
    layers = cv2.merge([shade * cover * MID_GREY, cover * 255, skin * 255, shadow * 255])
    return Sprite(layers.clip(0, 255).astype(np.uint8), to_pixels(anatomy.landmarks) @ [1, 1j], anatomy.splay)


def _light(rng: Rng, height: Array) -> Array:
    """Ambient light, a lamp anywhere in front, a lamp at the lens, a sheen, and darkness in the folds."""
    relief = blur(height, rng.uniform(0.5, 1.1)) + 0.012 * rng.random() * clouds(rng, SHAPE, 12)
    across, down = (cv2.Sobel(relief, cv2.CV_32F, *order, scale=UNIT / 8) for order in ((1, 0), (0, 1)))
    facing = 1 / np.sqrt(1 + across * across + down * down)
    lamp = jitter(rng, rng.choice([0.15, 0.7]))
    lit = np.maximum(facing * (1 - across * lamp.real - down * lamp.imag) / abs(complex(1, abs(lamp))), 0)
    ambient, side, lens = rng.dirichlet([0.8, 0.8, 0.6]).tolist()
    shade = ambient + side * lit + lens * facing ** rng.uniform(0.7, 2.5) + 0.25 * rng.random() ** 3 * lit**24
    hand = (height > 0).astype(np.float32)
    folds = np.maximum(blur(relief, 2.2) - relief, 0) * blur(hand, 2.2) ** 2
    fading = np.square(np.abs(GRID - (0.7j + jitter(rng, 0.4)))) * float(rng.choice([0.03, 0.25]) * rng.random())
    return np.asarray((shade + 0.03) * np.exp(-rng.uniform(1, 14) * folds) / (1 + fading))


def _complexion(rng: Rng, anatomy: Anatomy, darkness: tuple[float, float]) -> Array:
    lines = np.zeros(SHAPE, np.uint8)

    def crease(points: Array | list[complex], strength: float) -> None:
        path = np.rint(16 * to_pixels(points)).astype(np.int32)
        cv2.polylines(lines, [path], False, 255 * strength * rng.uniform(0.4, 1), 1, cv2.LINE_AA, 4)

    for _ in range(rng.integers(25)):
        start = 1.1j + jitter(rng, 0.55)
        crease([start, start + jitter(rng, 0.3)], 0.4)
    for line, strength in zip(PRINCIPAL_LINES, (1, 1, 1, rng.random()), strict=True):
        crease(BEZIER @ [point + jitter(rng, 0.09) for point in line], strength)
    joints = [(anatomy.thumb, 0.15), (anatomy.thumb, 0.7), (anatomy.arm, 0.05), (anatomy.arm, 0.2)]
    for finger in anatomy.fingers:
        joints += [(finger, WEB + (finger.length - WEB) * share) for share in (0.02, 0.31, 0.35, 0.66)]
    for limb, along in joints:
        crease([limb.at(along + rng.normal(0, 0.025), side * limb.radius) for side in (-0.9, 0.9)], 0.9)
    mottle = sum(rng.uniform(0, most) * clouds(rng, SHAPE, grain) for grain, most in ((2, 0.03), (7, 0.05), (24, 0.1)))
    creases = blur(lines.astype(np.float32), rng.uniform(0.4, 1.2)) * rng.uniform(*darkness) / 255
    return np.asarray(np.exp(mottle - creases))


def _ring(rng: Rng, finger: Limb, shade: Array) -> None:
    along, across = finger.coordinates()
    band = (np.abs(along - WEB - rng.uniform(0.1, 0.3)) < rng.uniform(0.03, 0.11)) & (np.abs(across) < finger.radius)
    shade[band] = log_uniform(rng, 0.2, 1.5) * np.exp(0.5 * clouds(rng, SHAPE, 3)[band])


def _dress(rng: Rng, arm: Limb, shade: Array, skin: Array) -> Array:
    """Gives the arm a sleeve or a bracelet, or lets it fade or end. Returns what the hand then covers."""
    along, across = arm.coordinates()
    along = along - rng.uniform(-0.1, 0.9) + rng.normal(0, 0.2) * across
    style = rng.choice(["bare", "sleeve", "bracelet", "fading", "ending"], p=[0.2, 0.3, 0.1, 0.15, 0.25])
    if style == "fading":
        shade *= np.interp(along, (-0.4, 0.3), (1, rng.uniform(0.1, 0.5))).astype(np.float32)
    if style == "ending":
        skin[along > -0.3] = 0
    if style not in ("sleeve", "bracelet"):
        return skin.copy()
    end, slack = (9, rng.uniform(0.05, 0.5)) if style == "sleeve" else (rng.uniform(0.1, 0.5), 0.1)
    cloth = (along > 0) & (along < end) & (np.abs(across) < arm.radius + slack)
    weave = rng.uniform(0, 0.6) * clouds(rng, SHAPE, log_uniform(rng, 2, 16))
    shade[cloth], skin[cloth] = log_uniform(rng, 0.1, 2) * np.exp(weave[cloth]), 0
    return np.asarray(np.maximum(skin, cloth))
