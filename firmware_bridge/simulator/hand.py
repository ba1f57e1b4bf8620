"""A seeded hand as a pinhole camera sees it, as a picture or as depth."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frame import Frame, Geometry, Modality
from firmware_bridge.simulator import anatomy
from firmware_bridge.simulator.canvas import PITCH_MM, Layer, mottle, to_pixels
from firmware_bridge.simulator.creases import creases

HEIGHT, WIDTH = 480, 640
FOCAL_LENGTH = 850.0
DEPTH_UNIT_MM = 0.01
GEOMETRY = Geometry(DEPTH_UNIT_MM, focal_length=FOCAL_LENGTH)
DISTANCE_MM = 300.0  # so a pixel covers 0.35 mm
AIM_MM = (13.0, 24.0)  # the point of the hand that is in the middle of the frame

# The most that a pose differs by: shift x and y and distance in mm, then two tilts and a turn in radians.
POSE_RANGE = np.array([5, 5, 14, 0.09, 0.09, 0.15])
TREMOR = 0.04  # of that range, between the moments of one pose
STRETCH_MM = 0.35
MESH_STEP = 8  # pixels between the points at which the pose is worked out exactly

BACKDROP_GREY, SENSOR_NOISE_GREY = 18.0, 1.5
CREASE_SHADE = 0.75  # log brightness lost for each millimetre of a crease's depth
DEPTH_NOISE_MM = 0.05
HOLES = 40
STRAY_READINGS, STRAY_MM = 12, (550, 650)  # lone false readings in an empty scene


@dataclass(frozen=True, slots=True)
class SimulatedHand:
    """One hand for each seed from 0 up. Even seeds are right hands and odd seeds left, with fingers pointing left."""

    seed: int

    def frame(self, modality: Modality, pose_seed: int, moment: int = 0) -> Frame:
        """A 640×480 frame. Another `moment` is the same pose with a slight tremor and fresh noise."""
        pose_rng = np.random.default_rng([1, self.seed, pose_seed])
        moment_rng = np.random.default_rng([2, self.seed, pose_seed, moment])
        pose = (pose_rng.uniform(-1, 1, 6) + TREMOR * moment_rng.uniform(-1, 1, 6)) * POSE_RANGE
        where, distance = _view(pose, pose_rng, is_left=self.seed % 2 == 1)
        skin, shade, relief = _layers(self.seed)

        def seen(layer: Layer) -> Layer:
            return np.asarray(cv2.remap(layer, where, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE), np.float32)

        if modality == Modality.DEPTH:
            return _scan(np.where(seen(skin) > 0.5, distance + seen(relief), 0), moment_rng)
        lamp = pose_rng.uniform(0.85, 1.1) * (1 + 0.04 * mottle(pose_rng, 120, (HEIGHT, WIDTH)))
        lit = seen(shade) * lamp * (DISTANCE_MM / distance) ** 2
        return _photograph(BACKDROP_GREY + seen(skin) * (lit - BACKDROP_GREY), moment_rng)


def empty_scene(modality: Modality, seed: int) -> Frame:
    """A dark backdrop, or nothing within the depth sensor's range. Each seed has its own noise."""
    rng = np.random.default_rng([3, seed])
    if modality == Modality.DEPTH:
        depth = np.zeros((HEIGHT, WIDTH), np.uint16)
        depth.flat[rng.integers(0, depth.size, STRAY_READINGS)] = rng.uniform(*STRAY_MM, STRAY_READINGS) / DEPTH_UNIT_MM
        return Frame(depth, GEOMETRY)
    return _photograph(np.full((HEIGHT, WIDTH), BACKDROP_GREY, np.float32), rng)


@lru_cache(maxsize=12)  # 5 MB each
def _layers(seed: int) -> tuple[Layer, Layer, Layer]:
    """On the canvas: skin (0 to 1), its grey level under an even lamp, and its relief in mm."""
    rng = np.random.default_rng([0, seed])
    digits = anatomy.random_digits(rng)
    skin = anatomy.outline(rng, digits)
    shape, folds = anatomy.relief(rng, skin), creases(rng, digits)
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
