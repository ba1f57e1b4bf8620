"""A seeded hand as a pinhole camera sees it, as a picture, as depth, as both, or under three lamps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from firmware_bridge.companions import ShapeSource
from firmware_bridge.frame import Frame, Geometry, LampFrames, LampLayout, Modality
from firmware_bridge.simulator import anatomy
from firmware_bridge.simulator.canvas import PITCH_MM, Layer, mottle, to_pixels
from firmware_bridge.simulator.creases import creases
from firmware_bridge.simulator.lighting import illumination
from firmware_bridge.simulator.sheets import Sheet, bend

HEIGHT, WIDTH = 480, 640
FOCAL_LENGTH = 850.0
DEPTH_UNIT_MM = 0.01
GEOMETRY = Geometry(DEPTH_UNIT_MM, focal_length=FOCAL_LENGTH)
DISTANCE_MM = 300.0  # so a pixel covers 0.35 mm
LAYOUT = LampLayout()
AIM_MM = (13.0, 24.0)  # the point of the hand that is in the middle of the frame

# The most that a pose differs by: shift x and y and distance in mm, then two tilts and a turn in radians.
POSE_RANGE = np.array([5, 5, 14, 0.09, 0.09, 0.15])
TREMOR = 0.04  # of that range, between the moments of one pose
STRETCH_MM = 0.35
MESH_STEP = 8  # pixels between the points at which the pose is worked out exactly

BACKDROP_GREY, SENSOR_NOISE_GREY = 18.0, 1.5
CREASE_SHADE = 0.75  # log brightness lost for each millimetre of a crease's depth
DEPTH_NOISE_MM = 0.05
COARSE_NOISE_MM = 0.15
HOLES = 40
STRAY_READINGS, STRAY_MM = 12, (550, 650)  # lone false readings in an empty scene


class _Posed(NamedTuple):
    """The canvas's layers as the camera sees them at one moment."""

    where: Layer
    distance: Layer
    pose_rng: np.random.Generator
    moment_rng: np.random.Generator

    def seen(self, layer: Layer) -> Layer:
        return np.asarray(cv2.remap(layer, self.where, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE), np.float32)


@dataclass(frozen=True, slots=True)
class SimulatedHand:
    """One hand for each seed from 0 up. Even seeds are right hands and odd seeds left, with fingers pointing left.

    Every frame is 640×480. Another `moment` is the same pose with a slight tremor and fresh noise.
    """

    seed: int
    cupping: float = 1.0  # scales the hollow and the mounds: 0.5 is a flat palm, and 1.5 a deep one
    sheet: Sheet | None = None  # the hand is only a picture on this

    def printed(self, sheet: Sheet = Sheet.FLAT) -> "SimulatedHand":
        """A photograph of this hand: the same pictures, with the sheet's shape."""
        return replace(self, sheet=sheet)

    def frame(self, modality: Modality, pose_seed: int, moment: int = 0, shape: ShapeSource | None = None) -> Frame:
        """With `shape`, an image brings what the hand check needs, as `paired` or `under_lamps` gives it."""
        if shape is not None and modality == Modality.IMAGE:
            return (self.paired if shape is ShapeSource.DEPTH else self.under_lamps)(pose_seed, moment)
        posed = self._posed(pose_seed, moment)
        skin, shade, _ = _layers(self.seed, self.cupping)
        if modality == Modality.DEPTH:
            distance = posed.distance + posed.seen(self._relief(pose_seed))
            return _scan(np.where(posed.seen(skin) > 0.5, distance, 0), posed.moment_rng)
        lamp = posed.pose_rng.uniform(0.85, 1.1) * (1 + 0.04 * mottle(posed.pose_rng, 120, (HEIGHT, WIDTH)))
        lit = posed.seen(shade) * lamp * (DISTANCE_MM / posed.distance) ** 2
        return _photograph(BACKDROP_GREY + posed.seen(skin) * (lit - BACKDROP_GREY), posed.moment_rng)

    def paired(self, pose_seed: int, moment: int = 0, coarseness: int = 4) -> Frame:
        """A picture with depth. At a coarseness of 1 the depth resolves creases, and at 4 it is a depth camera's."""
        depth = self.frame(Modality.DEPTH, pose_seed, moment)
        if coarseness > 1:
            depth = _coarse(depth, coarseness, np.random.default_rng([4, self.seed, pose_seed, moment]))
        return replace(self.frame(Modality.IMAGE, pose_seed, moment), depth=depth)

    def under_lamps(self, pose_seed: int, moment: int = 0, layout: LampLayout = LAYOUT, dimmed: float = 0.0) -> Frame:
        """A picture with all lamps on, then each lamp alone and none, at the moments that follow.

        A lamp that is not on keeps the share `dimmed` of its light.
        """
        levels = [np.ones(3), *(dimmed + (1 - dimmed) * np.eye(4, 3))]
        picture, first, second, third, dark = (
            self.lit(each.tolist(), pose_seed, moment + step, layout).pixels for step, each in enumerate(levels)
        )
        return Frame(picture, lamps=LampFrames((first, second, third), dark, layout))

    def lit(self, levels: Sequence[float], pose_seed: int, moment: int = 0, layout: LampLayout = LAYOUT) -> Frame:
        """One image by room light, and each of three lamps at a level from 0 to 1. The hand is at `layout.distance`."""
        posed = self._posed(pose_seed, moment)
        skin, shade, _ = _layers(self.seed, self.cupping)
        light: Layer | float = 1.0
        if self.sheet is not Sheet.SCREEN:
            depth = posed.distance + posed.seen(self._relief(pose_seed))
            light = illumination(depth + (layout.distance - DISTANCE_MM), DISTANCE_MM / FOCAL_LENGTH, layout, levels)
        grey = BACKDROP_GREY + posed.seen(skin) * (posed.seen(shade) * light - BACKDROP_GREY)
        return _photograph(grey, posed.moment_rng)

    def _posed(self, pose_seed: int, moment: int) -> _Posed:
        pose_rng = np.random.default_rng([1, self.seed, pose_seed])
        moment_rng = np.random.default_rng([2, self.seed, pose_seed, moment])
        pose = (pose_rng.uniform(-1, 1, 6) + TREMOR * moment_rng.uniform(-1, 1, 6)) * POSE_RANGE
        return _Posed(*_view(pose, pose_rng, is_left=self.seed % 2 == 1), pose_rng, moment_rng)

    def _relief(self, pose_seed: int) -> Layer:
        return _layers(self.seed, self.cupping)[2] if self.sheet is None else bend(self.sheet, self.seed, pose_seed)


def empty_scene(modality: Modality, seed: int) -> Frame:
    """A dark backdrop, or nothing within the depth sensor's range. Each seed has its own noise."""
    rng = np.random.default_rng([3, seed])
    if modality == Modality.DEPTH:
        depth = np.zeros((HEIGHT, WIDTH), np.uint16)
        depth.flat[rng.integers(0, depth.size, STRAY_READINGS)] = rng.uniform(*STRAY_MM, STRAY_READINGS) / DEPTH_UNIT_MM
        return Frame(depth, GEOMETRY)
    return _photograph(np.full((HEIGHT, WIDTH), BACKDROP_GREY, np.float32), rng)


@lru_cache(maxsize=12)  # 5 MB each
def _layers(seed: int, cupping: float) -> tuple[Layer, Layer, Layer]:
    """On the canvas: skin (0 to 1), its grey level under an even lamp, and its relief in mm."""
    rng = np.random.default_rng([0, seed])
    digits = anatomy.random_digits(rng)
    skin = anatomy.outline(rng, digits)
    shape, folds = anatomy.relief(rng, skin, cupping), creases(rng, digits)
    slope_squared = sum(np.square(slope) for slope in np.gradient(shape, PITCH_MM))
    facing = 0.4 + 0.6 / np.sqrt(1 + slope_squared)
    shade = rng.uniform(135, 180) * facing * np.exp(0.02 * mottle(rng, 6) - CREASE_SHADE * folds)
    return skin, shade.astype(np.float32), shape + folds


def _view(pose: NDArray[np.float64], rng: np.random.Generator, *, is_left: bool) -> tuple[Layer, Layer]:
    """Where each pixel's ray meets the hand's plane: (h, w, 2) canvas pixels, and (h, w) mm from the camera.

    The point (x, y) of the plane is at x·a + y·b + t, so [a b t]⁻¹·ray = (x, y, 1) / distance.
    """
    turn = cv2.Rodrigues(pose[3:])[0]
    origin = np.add(pose[:3], (0, 0, DISTANCE_MM))
    plane = np.column_stack([turn @ (0, 1 if is_left else -1, 0), turn @ (-1, 0, 0), origin])
    u, v = np.meshgrid(*((np.arange(0, side, MESH_STEP) + (MESH_STEP - side) / 2) for side in (WIDTH, HEIGHT)))
    hit = np.dstack([u / FOCAL_LENGTH, v / FOCAL_LENGTH, np.ones_like(u)]) @ np.linalg.inv(plane).T
    distance = 1 / hit[..., 2]
    stretch = cv2.resize(rng.normal(0, STRETCH_MM, (5, 6, 2)), u.shape[::-1], interpolation=cv2.INTER_CUBIC)
    where = to_pixels(hit[..., :2] * distance[..., None] + AIM_MM + stretch)
    return _every_pixel(where), _every_pixel(distance)


def _every_pixel(mesh: NDArray[np.float64]) -> Layer:
    return np.asarray(cv2.resize(mesh.astype(np.float32), (WIDTH, HEIGHT)), np.float32)


def _photograph(grey: NDArray[np.floating], rng: np.random.Generator) -> Frame:
    noisy = grey + SENSOR_NOISE_GREY * rng.standard_normal(grey.shape, np.float32)
    return Frame(np.clip(np.rint(noisy), 0, 255).astype(np.uint8))


def _scan(distance: Layer, rng: np.random.Generator) -> Frame:
    noisy = distance + DEPTH_NOISE_MM * rng.standard_normal(distance.shape, np.float32) * (distance > 0)
    depth = np.rint(noisy / DEPTH_UNIT_MM).astype(np.uint16)
    for x, y, radius in rng.integers((0, 0, 1), (WIDTH, HEIGHT, 4), (HOLES, 3)).tolist():
        cv2.circle(depth, (x, y), radius, 0, -1)
    return Frame(depth, GEOMETRY)


def _coarse(fine: Frame, factor: int, rng: np.random.Generator) -> Frame:
    depth, share = (
        cv2.resize(each.astype(np.float32), (WIDTH // factor, HEIGHT // factor), interpolation=cv2.INTER_AREA)
        for each in (fine.pixels, fine.pixels > 0)
    )
    noisy = depth / np.maximum(share, 0.5) + rng.normal(0, COARSE_NOISE_MM / DEPTH_UNIT_MM, depth.shape)
    geometry = replace(GEOMETRY, focal_length=FOCAL_LENGTH / factor)
    return Frame(np.rint(noisy * (share > 0.5)).astype(np.uint16), geometry)
