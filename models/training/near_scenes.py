"""Whole frames for the near scout: a hand that overflows the frame, a hand that fits in it, or none."""

import cmath

import cv2
import numpy as np

from palmgate_models.locator import NEAR_CENTRE, NEAR_SCOUT, NEAR_SHAPE, PALM_BELOW, SCOUT, TRACER, UPRIGHT_SPAN
from palmgate_models.training.chance import Array, Rng, blur, clouds, jitter, log_uniform
from palmgate_models.training.clutter import SHAPE, SIDE, THINGS, random_paint
from palmgate_models.training.scenes import PictureGenerator, TrainingPicture, view_of
from palmgate_models.training.sprites import BEZIER

KINDS = {"placeable": 0.33, "upright": 0.28, "all skin": 0.09, "fitting": 0.02, "thing": 0.06, "none": 0.22}  # shares

# Spans, in pixels of the view.
PLACEABLE = (15, 42)  # some of the outline shows
ALL_SKIN = (42, 80)
FITTING = (4, 11)
WRINKLED_SPAN = 64  # pixels to a span, in a picture of wrinkles
WRINKLES = 300  # such pictures

_PLACES = (np.arange(NEAR_SHAPE[1]) + 1j * np.arange(NEAR_SHAPE[0])[:, None] - NEAR_CENTRE).astype(np.complex64)


def random_wrinkles(rng: Rng) -> Array:
    """(SIDE, SIDE) log grey: the fine lines, branches and veins that only a near palm shows."""
    flow, dips = 0.5 * clouds(rng, SHAPE, 80), np.zeros(SHAPE, np.float32)
    kinds = (  # how many, how long, how soft and how dark
        (log_uniform(rng, 50, 900), 12, 0.6, log_uniform(rng, 0.01, 0.12)),
        (log_uniform(rng, 10, 90), 35, 0.7, log_uniform(rng, 0.03, 0.25)),
        (log_uniform(rng, 15, 80), 40, rng.uniform(1.2, 3), rng.uniform(0.05, 0.4) * (rng.random() < 0.5)),
    )
    for count, length, softness, darkness in kinds:
        lines = np.zeros(SHAPE, np.uint8)
        for x, y in rng.integers(0, SIDE, (int(count), 2)):
            angle = flow[y, x] + rng.choice([0, 1.3]) + rng.normal(0, 0.3)
            chord = cmath.rect(length * rng.uniform(0.4, 1.6), angle)
            points = complex(x, y) + chord * (BEZIER @ [-0.5, jitter(rng, 0.17), 0.5])
            path = np.rint(16 * np.stack([points.real, points.imag], axis=1)).astype(np.int32)
            cv2.polylines(lines, [path], False, rng.uniform(70, 255), 1, cv2.LINE_AA, 4)
        dips += blur(lines.astype(np.float32), softness) * darkness / 255
    return np.asarray(dips.mean() - dips)


class NearPictureGenerator(PictureGenerator):
    SPANS = (SCOUT.span, TRACER.span, NEAR_SCOUT.span)
    CREASES = (0.25, 0.8)  # a near palm always shows them
    NOISE = (0.1, 1.5)  # a whole frame shrunk so far has little

    def __init__(self, rng: Rng, hands: int, backdrops: int) -> None:
        super().__init__(rng, hands, backdrops)
        self._wrinkles = [random_wrinkles(rng) for _ in range(min(hands, WRINKLES))]

    def near(self) -> TrainingPicture:
        rng = self.rng
        name = list(KINDS)[rng.choice(len(KINDS), p=list(KINDS.values()))]
        scene = self._whole_backdrop({"none": 0.3, "thing": 1}.get(name, 0.55))
        if name in ("placeable", "upright", "all skin"):
            size = log_uniform(rng, *(ALL_SKIN if name == "all skin" else PLACEABLE))
            span = cmath.rect(size, rng.uniform(0, 2 * np.pi))
            centre = NEAR_CENTRE + jitter(rng, rng.choice([5, 7, 14])) + 1j * span * rng.uniform(-0.55, 0.1)
            usual = TRACER.span if size < 1.2 * TRACER.span else NEAR_SCOUT.span
            scene.hands.append(self._lay(scene, usual, centre - 1j * PALM_BELOW * span, span))
            self._wrinkle(scene, size)
        elif name == "fitting":
            span = cmath.rect(log_uniform(rng, *FITTING), rng.uniform(0, 2 * np.pi))
            self._lay(scene, SCOUT.span, NEAR_CENTRE + jitter(rng, 9), span)
        elif name == "thing":
            self._add_a_thing(scene)
        if rng.random() < 0.25:
            self._hide_a_side(scene)
        if rng.random() < 0.3:  # infrared, or flare
            scene.picture += (scene.picture.mean() - scene.picture) * np.float32(rng.uniform(0.2, 0.75))
        self._photograph(scene, 0)
        return self._upright(scene) if name == "upright" else scene

    def _upright(self, scene: TrainingPicture) -> TrainingPicture:
        """The second look at a frame, after a first that was somewhat wrong."""
        rng, (middle, span), error = self.rng, scene.hands[0], self.rng.uniform(0.3, 1.6)
        step = span / UPRIGHT_SPAN * cmath.exp(error * complex(rng.normal(0, 0.12), rng.normal(0, 0.33)))
        corner = middle + span * (1j * PALM_BELOW + jitter(rng, 0.14 * error)) - step * NEAR_CENTRE
        picture = view_of(scene.picture, step, corner, NEAR_SHAPE, cv2.BORDER_REPLICATE)
        skin = view_of(scene.skin, step, corner, NEAR_SHAPE, cv2.BORDER_CONSTANT)
        return TrainingPicture(picture, skin, [((middle - corner) / step, span / step)])

    def _add_a_thing(self, scene: TrainingPicture) -> None:
        rng = self.rng
        side = int(log_uniform(rng, 20, 110))
        step = cmath.rect(1, rng.uniform(0, 2 * np.pi))
        corner = side * (0.5 + 0.5j) - step * (NEAR_CENTRE + jitter(rng, 12))
        cover = view_of(THINGS[rng.integers(len(THINGS))](rng, side), step, corner, NEAR_SHAPE, cv2.BORDER_CONSTANT)
        cover = blur(cover.astype(np.float32) / 255, log_uniform(rng, 0.3, 3))
        paint = random_paint(rng, NEAR_SHAPE) * (1 - rng.uniform(0, 0.7) * (1 - blur(cover, rng.uniform(1, 6))))
        scene.picture += cover * (paint - scene.picture)

    def _whole_backdrop(self, plain: float) -> TrainingPicture:
        """With that chance a wall, which may be black or burnt out. Otherwise clutter, perhaps near or out of focus."""
        rng = self.rng
        if rng.random() < plain:
            level = min(max(rng.uniform(-100, 420), rng.uniform(2, 30)), rng.uniform(240, 300))
            wall = level * np.exp(0.12 * rng.random() ** 2 * self._glow(NEAR_SHAPE))
            if rng.random() < 0.4:  # a lamp's pool, or a lens's dark corners
                away = np.abs(_PLACES - jitter(rng, 15)) / rng.uniform(25, 80)
                wall /= 1 + rng.uniform(0, 1.5) * away ** rng.uniform(1, 3)
            for grain in (2, 5, 14) if rng.random() < 0.4 else ():  # plaster
                wall *= np.exp(0.05 * rng.random() ** 2 * clouds(rng, NEAR_SHAPE, grain))
            return TrainingPicture(wall.astype(np.float32), np.zeros(NEAR_SHAPE, np.float32))
        view = cv2.pyrDown(self._glimpse((2 * NEAR_SHAPE[0], 2 * NEAR_SHAPE[1]), 0.12, 1.6).astype(np.float32))
        return self._backdrop(blur(view, rng.uniform(0.5, 2.5)) if rng.random() < 0.2 else view)

    def _wrinkle(self, scene: TrainingPicture, span: float) -> None:
        rng = self.rng
        step = cmath.rect(min(WRINKLED_SPAN / span, 1.8), rng.uniform(0, 2 * np.pi))
        corner = SIDE * (0.5 + 0.5j + jitter(rng, 0.15)) - step * NEAR_CENTRE
        wrinkles = view_of(self._wrinkles[rng.integers(len(self._wrinkles))], step, corner, NEAR_SHAPE)
        scene.picture *= np.exp(wrinkles * scene.skin * np.float32(min(span / ALL_SKIN[0], 1)))

    def _hide_a_side(self, scene: TrainingPicture) -> None:
        """The rim of a window, or the end of a guide."""
        rng = self.rng
        turn = np.pi / 2 * rng.integers(4) + rng.normal(0, 0.5) * (rng.random() < 0.4)
        place = _PLACES * np.complex64(cmath.rect(1, turn))
        hidden = (place.real - rng.uniform(0.55, 0.95) * place.real.max()).clip(0, 1)
        if rng.random() < 0.25:
            hidden *= (rng.uniform(4, 14) - np.abs(place.imag - rng.normal(0, 8))).clip(0, 1)
        scene.picture += hidden * (np.float32(rng.choice([5, 270, rng.uniform(0, 255)])) - scene.picture)
        scene.skin *= 1 - hidden
