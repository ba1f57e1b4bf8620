"""Pictures of sprites over clutter, as a poor camera would take them, with what a network should say of each."""

import cmath
from dataclasses import dataclass, field

import cv2
import numpy as np

from palmgate_models.locator import SCOUT, TRACER, VIEW_MIDDLE, VIEW_SHAPE
from palmgate_models.training.anatomy import UNIT
from palmgate_models.training.chance import Array, Rng, blur, clouds, jitter, log_uniform
from palmgate_models.training.clutter import SIDE, random_clutter
from palmgate_models.training.sprites import CREASES, MID_GREY, Sprite, random_sprite

SCOUT_SHAPE = (96, 96)
LURES = 6  # places kept from each picture of clutter
OVERSAMPLING = 1.25  # of a sprite, against the network's usual span

# The pose that the silhouette locator would settle on. A test holds the two together.
PALM_WIDTH, WIDTH_WEIGHT = 1.8, 0.9
SPLAYS, FINGER_WEIGHTS = (0.15, 0.45), (0.9, 0.4)


@dataclass(slots=True, eq=False)
class TrainingPicture:
    picture: Array  # float32 grey
    skin: Array  # float32, from 0 to 1
    hands: list[tuple[complex, complex]] = field(default_factory=list)  # the middle and span of each one to be found

    def shows(self, point: complex) -> bool:
        """Whether there is skin at that point."""
        row, column = round(point.imag), round(point.real)
        return 0 <= row < self.skin.shape[0] and 0 <= column < self.skin.shape[1] and self.skin[row, column] > 0.5


def pose_of(landmarks: Array, splay: float) -> tuple[complex, complex]:
    """The middle and the span, which follows the fingers' direction and the palm's width more than the valleys."""
    left, right, left_side, right_side, aim = landmarks.tolist()
    middle, span = (left + right) / 2, right - left
    lean = cmath.phase(1j * (aim - middle) / span)
    width = abs(((right_side - left_side) / span / cmath.rect(1, lean)).real) / PALM_WIDTH
    return middle, span * cmath.rect(width**WIDTH_WEIGHT, lean * float(np.interp(splay, SPLAYS, FINGER_WEIGHTS)))


class PictureGenerator:
    """Holds a stock of sprites and clutter, and makes endless scenes of them."""

    SPANS: tuple[float, ...] = (SCOUT.span, TRACER.span)  # for which the sprites are kept
    CREASES = CREASES
    NOISE = (0.2, 4.0)  # grey levels

    def __init__(self, rng: Rng, hands: int, backdrops: int) -> None:
        self.rng = rng
        self._sprites: dict[float, list[Sprite]] = {span: [] for span in self.SPANS}
        for _ in range(hands):
            sprite = random_sprite(rng, self.CREASES)
            for span, stock in self._sprites.items():
                stock.append(sprite.shrunk(OVERSAMPLING * span / UNIT))
        self._clutter = [random_clutter(rng) for _ in range(backdrops)]
        self._glows = [clouds(rng, SCOUT_SHAPE, log_uniform(rng, 20, 90)) for _ in range(backdrops)]
        self._noise = rng.standard_normal((SIDE, SIDE), np.float32)
        self._hard_negatives: list[tuple[Array, complex, complex]] = []

    def find_hard_negatives(self) -> None:
        """Notes where, in its clutter and in as much again, the scout comes nearest to seeing a hand."""
        for clutter in self._clutter + [random_clutter(self.rng) for _ in self._clutter]:
            reading = SCOUT.read(cv2.resize(clutter, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)[None])
            odds = reading.odds[0]
            peaks = np.where(odds == cv2.dilate(odds, np.ones((3, 3), np.uint8)), odds, -np.inf)
            for cell in np.argsort(-peaks, axis=None)[:LURES]:
                self._hard_negatives.append((clutter, 2 * reading.middles.flat[cell], 2 * reading.spans.flat[cell]))

    def wide(self) -> TrainingPicture:
        """For the scout: up to two hands, anywhere and any way up."""
        rng, scene = self.rng, self._backdrop(self._glimpse(SCOUT_SHAPE, 0.55, 2.2))
        if rng.random() < 0.1:  # too large to be found at this scale, and its parts are not hands
            span = cmath.rect(SCOUT.span * log_uniform(rng, 2.3, 4), rng.uniform(0, 2 * np.pi))
            self._lay(scene, TRACER.span, 48 + 48j + jitter(rng, 25), span)
            self._photograph(scene, 0)
            return scene
        apart = cmath.rect(rng.uniform(22, 36), rng.uniform(0, 2 * np.pi))
        for side in (-1, 1):
            if rng.random() < 0.8:
                span = cmath.rect(SCOUT.span * log_uniform(rng, 0.64, 1.6), rng.uniform(0, 2 * np.pi))
                middle = 48 + 48j + side * apart - 0.4j * span + jitter(rng, 4)
                scene.hands.append(self._lay(scene, SCOUT.span, middle, span))
        self._photograph(scene, 0.25)
        return scene

    def close(self) -> TrainingPicture:
        """For the tracer: a hand about where it is expected, or one far too large, or one turned away, or none."""
        rng, kind = self.rng, self.rng.random()
        is_hard = self._hard_negatives and rng.random() < (0.85 if kind > 0.75 else 0.3)
        scene = self._backdrop(self._hard_negative() if is_hard else self._glimpse(VIEW_SHAPE, 0.3, 1.6))
        if kind < 0.66:
            error = rng.uniform(0.25, 1.5)
            span = TRACER.span * cmath.exp(error * complex(rng.normal(0, 0.14), rng.normal(0, 0.26)))
            middle = VIEW_MIDDLE + TRACER.span * jitter(rng, 0.2 * error)
            scene.hands.append(self._lay(scene, TRACER.span, middle, span))
        elif kind < 0.69:
            span = cmath.rect(TRACER.span * log_uniform(rng, 2.2, 4.5), rng.uniform(0, 2 * np.pi))
            self._lay(scene, TRACER.span, VIEW_MIDDLE + jitter(rng, 0.8 * abs(span)), span)
        elif kind < 0.75:
            span = cmath.rect(TRACER.span * log_uniform(rng, 0.6, 2.5), rng.uniform(1.3, 2 * np.pi - 1.3))
            self._lay(scene, TRACER.span, VIEW_MIDDLE + jitter(rng, abs(span)), span)
        self._photograph(scene, 0.45)
        return scene

    def _glimpse(self, shape: tuple[int, int], nearest: float, farthest: float) -> Array:
        rng = self.rng
        step = cmath.rect(log_uniform(rng, nearest, farthest), rng.uniform(0, 2 * np.pi))
        corner = SIDE * (0.5 + 0.5j + jitter(rng, 0.18)) - step * complex(shape[1], shape[0]) / 2
        return view_of(self._clutter[rng.integers(len(self._clutter))], step, corner, shape)

    def _hard_negative(self) -> Array:
        clutter, middle, span = self._hard_negatives[self.rng.integers(len(self._hard_negatives))]
        step = span / TRACER.span * cmath.exp(jitter(self.rng, 0.12))
        view = view_of(clutter, step, middle - step * (VIEW_MIDDLE + jitter(self.rng, 2.5)), VIEW_SHAPE)
        return view[:, ::-1] if self.rng.random() < 0.5 else view

    def _backdrop(self, view: Array) -> TrainingPicture:
        rng = self.rng
        kind, contrast = rng.random(), rng.uniform(0.4, 1.2) * (1 if rng.random() < 0.85 else -1)
        level = rng.uniform(70, 170)
        if kind < 0.17:  # nearly plain: black, white or anything between
            contrast, level = 0.2 * rng.random() ** 2, min(max(rng.uniform(-120, 380), 8), 262)
        picture = (view.astype(np.float32) - 120) * contrast + level
        return TrainingPicture(np.maximum(picture, 0), np.zeros(view.shape, np.float32))

    def _lay(self, scene: TrainingPicture, usual: float, middle: complex, span: complex) -> tuple[complex, complex]:
        """Adds a left or right hand, tilted at random, at about that pose. Returns its exact pose."""
        rng, stock = self.rng, self._sprites[usual]
        sprite = stock[rng.integers(len(stock))]
        own_middle, own_span = pose_of(sprite.landmarks, sprite.splay)
        is_mirrored = rng.random() < 0.5
        wide, long, shear, sideways, forwards = rng.normal(0, 0.04 if rng.random() < 0.5 else 0.13, 5)
        tilt = np.array(
            [
                [(-1 if is_mirrored else 1) * np.exp(wide / 2), shear, 0],
                [0, np.exp(1.3 * long), 0],
                [np.clip(0.5 * sideways, -0.13, 0.13), np.clip(0.6 * forwards, -0.15, 0.15), 1],
            ]
        )
        warp = _similarity(span, middle) @ tilt @ _similarity(1 / own_span, -own_middle / own_span)
        warped = cv2.warpPerspective(sprite.layers, warp, scene.picture.shape[::-1])
        shade, cover, skin, shadow = cv2.split(warped.astype(np.float32) * np.float32(1 / 255))
        if rng.random() < 0.4:
            scene.picture *= 1 - rng.uniform(0.1, 0.75) * shadow
        tone = rng.uniform(35, 240) * 255 / MID_GREY
        scene.picture += shade * np.exp(rng.uniform(-0.2, 0.2) * self._glow(shade.shape)) * tone - cover * scene.picture
        scene.skin += skin - cover * scene.skin
        x, y, w = warp @ [sprite.landmarks.real, sprite.landmarks.imag, np.ones(len(sprite.landmarks))]
        landmarks = (x + 1j * y) / w
        return pose_of(landmarks[[1, 0, 3, 2, 4]] if is_mirrored else landmarks, sprite.splay)

    def _photograph(self, scene: TrainingPicture, cropping: float) -> None:
        """Uneven light, blur or sharpening, a tone curve, noise, and with that chance a frame's black edge."""
        rng, (height, width) = self.rng, scene.picture.shape
        picture = scene.picture * np.exp(rng.uniform(-0.15, 0.15) * self._glow((height, width)))
        picture += rng.uniform(-0.9, 1) * (picture - blur(picture, rng.uniform(0.6, 1.1)))
        exposure = 255 * (log_uniform(rng, 0.25, 1) if rng.random() < 0.2 else rng.uniform(0.9, 1.1))
        picture = exposure * (np.maximum(picture, 0.1) / 255) ** log_uniform(rng, 0.7, 1.4)
        top, left = rng.integers(0, SIDE - max(height, width), 2)
        noise = self._noise[top : top + height, left : left + width]
        picture += log_uniform(rng, *self.NOISE) * exposure / 255 * noise
        scene.picture = picture.clip(0, 255)
        if rng.random() < cropping:
            self._crop(scene)

    def _crop(self, scene: TrainingPicture) -> None:
        """Cuts off fingers, a thumb or a wrist, but never a hand's valleys."""
        rng = self.rng
        middle, span = scene.hands[0] if scene.hands else (VIEW_MIDDLE, TRACER.span)
        turn = cmath.rect(1, rng.normal(0, 0.25))
        left, right, top, bottom = rng.uniform((-3.5, 1, -2.6, 1.2), (-1, 3.5, -0.4, 3))
        box = np.array([left, right, right, left]) + 1j * np.array([top, top, bottom, bottom])
        corners = middle + span * turn * box
        outline = np.stack([corners.real, corners.imag], axis=1).astype(np.int32)
        inside = cv2.fillConvexPoly(np.zeros_like(scene.skin), outline, 1)
        scene.picture *= inside
        scene.skin *= inside

    def _glow(self, shape: tuple[int, ...]) -> Array:
        return self._glows[self.rng.integers(len(self._glows))][: shape[0], : shape[1]]


def view_of(
    picture: Array, step: complex, corner: complex, shape: tuple[int, int], border: int = cv2.BORDER_REFLECT
) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, _similarity(step, corner)[:2], shape[::-1], None, flags, border)


def _similarity(factor: complex, shift: complex) -> Array:
    """The 3×3 matrix of z → factor·z + shift."""
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]])
