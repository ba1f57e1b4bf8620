"""One picture of what each stage of recognition makes of a frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from edge.core.errors import Refusal
from edge.recognition.arrays import ROI_SIZE, Array, Mask
from edge.recognition.capture import Capture, hand_in
from edge.recognition.hand import Hand
from edge.recognition.hand_check.check import check_hand
from edge.recognition.hand_check.height_map import HeightMap
from edge.recognition.matching.line_field import DIRECTIONS, LineField
from edge.recognition.matching.vetting import unfit_to_enrol
from edge.recognition.published.curvature import curvature_image, curvatures
from edge.recognition.published.fusion import fusion_codes
from edge.recognition.published.ldp import CODES, ldp_codes
from edge.recognition.quality import assess
from edge.recognition.relief import Relief
from edge.recognition.roi import Roi, cut, scaling, smooth_shape
from firmware_bridge.frame import Frame, Modality

_TILE = 2 * ROI_SIZE
_HEIGHT_MM = 3.0
_GAP = 12
_CAPTION = 26
_HEADING = 44
_SCENE = 2 * _TILE + _GAP + _CAPTION  # as tall as two tiles

_PAPER, _INK = (24, 26, 30), (235, 235, 235)
OUTLINE, KEY_POINT, CHOSEN, SPARE = (70, 200, 255), (255, 90, 200), (90, 240, 110), (200, 170, 60)
_NO_SKIN, _GLARE = (40, 60, 150), (230, 60, 50)
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * float(ROI_SIZE) - 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Stages:
    picture: Image.Image
    quality: float | None  # None where no RoI was found
    refusal: Refusal | None  # why enrolment would refuse the frame


def draw_stages(frame: Frame) -> Stages:
    """A frame that is refused is drawn as far as it got."""
    try:
        hand = hand_in(frame)
    except Refusal as no_hand:
        scene = ImageOps.contain(Image.fromarray(_bare(frame)), (_SCENE, _SCENE))
        return Stages(_sheet(f"{no_hand.reason}: {no_hand}", "Frame", scene, []), None, no_hand)
    roi = cut(hand, frame.modality, hand.placements[0])
    relief = Relief(roi)
    quality = assess(relief)
    capture = Capture(frame.modality, hand, relief, quality.score, quality.advice, frame.depth, frame.lamps)
    refusal, check, tiles = unfit_to_enrol(capture), check_hand(capture), list(_tiles(roi))
    if check and check.height_map:
        tiles.append((f"Height, ±{_HEIGHT_MM:g} mm (red is near)", _heights(check.height_map)))
    advice = f"{refusal.reason}: {refusal}" if refusal else "good enough to enrol"
    legend = "Frame" if frame.is_roi else "Outline (blue), key points (pink), RoI (green), spare RoIs (amber)"
    picture = _sheet(f"Quality {quality.score:.2f}, {advice}", legend, _scene(hand, frame.modality), tiles)
    return Stages(picture, quality.score, refusal)


def _bare(frame: Frame) -> Array:
    pixels = frame.pixels
    if frame.modality is Modality.DEPTH:
        known = np.isfinite(pixels) & (pixels > 0)
        return _stretched(-np.where(known, pixels, 0).astype(np.float32), known)
    return (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels


def _scene(hand: Hand, modality: Modality) -> Image.Image:
    surface = hand.surface
    grey = _stretched(-surface, surface > 0) if modality is Modality.DEPTH else _bytes(surface)
    scene = ImageOps.contain(Image.fromarray(grey).convert("RGB"), (_SCENE, _SCENE))
    enlarge = scaling(scene.width / surface.shape[1], scene.height / surface.shape[0])
    pen = ImageDraw.Draw(scene)
    if len(hand.outline) > 1:
        pen.line(_mapped(hand.outline, enlarge), OUTLINE, 2)
    for spare in hand.placements[1:]:
        pen.polygon(_mapped(_CORNERS, enlarge @ spare), outline=SPARE)
    corners = _mapped(_CORNERS, enlarge @ hand.placements[0])
    pen.line([*corners, corners[0]], CHOSEN, 2)
    pen.line(corners[:2], CHOSEN, 6)  # the RoI's top edge
    for point in _mapped(hand.key_points, enlarge):
        pen.circle(point, 5, KEY_POINT)
    return scene


def _tiles(roi: Roi) -> Iterator[tuple[str, Array]]:
    is_depth = roi.modality is Modality.DEPTH
    field = LineField(Relief(roi))
    grey = _stretched(smooth_shape(roi.values, roi.usable) - roi.values, roi.usable) if is_depth else _bytes(roi.values)
    yield "RoI, less its smooth shape" if is_depth else "RoI", grey

    mask = np.full((ROI_SIZE, ROI_SIZE, 3), _INK, np.uint8)
    mask[~roi.usable] = _GLARE
    mask[~roi.skin] = _NO_SKIN
    yield f"Usable skin (white): {roi.usable.mean():.0%}", mask

    hue = field.fine.argmax(axis=0) * (180 / DIRECTIONS)
    strength = _stretched(field.fine.max(axis=0), field.relief.usable)
    yield (
        "Line field (hue is direction)",
        cv2.cvtColor(_bytes(np.dstack([hue, 0 * hue + 200, strength])), cv2.COLOR_HSV2RGB),
    )

    if not is_depth:
        yield "LDP codes", _coloured(np.searchsorted(CODES, ldp_codes(grey)), len(CODES))
        return
    mean, gaussian = curvatures(roi.values)
    yield "Mean curvature image", _bytes(curvature_image(mean))
    for name, codes in zip(("Shape index", "Surface type", "MSMCC"), fusion_codes(mean, gaussian), strict=True):
        yield f"{name} codes", _coloured(codes, 9)


def _heights(height_map: HeightMap) -> Array:
    return np.asarray(_coloured(height_map.level() + _HEIGHT_MM, 2 * _HEIGHT_MM + 1) * height_map.known[..., None])


def _sheet(heading: str, legend: str, scene: Image.Image, tiles: list[tuple[str, Array]]) -> Image.Image:
    """The scene on the left, and the tiles beside it in two rows."""
    columns = max(2, -(-len(tiles) // 2))
    top = _HEADING + _CAPTION
    sheet = Image.new("RGB", (_SCENE + 2 * _GAP + columns * (_TILE + _GAP), top + _SCENE + _GAP), _PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    pen.text((_GAP, _GAP), heading, _INK, ImageFont.load_default(20))
    panels = [(legend, scene, _GAP, top)]
    for position, (caption, pixels) in enumerate(tiles):
        row, column = divmod(position, columns)
        tile = Image.fromarray(pixels).resize((_TILE, _TILE), Image.Resampling.NEAREST)
        panels.append((caption, tile, _SCENE + 2 * _GAP + column * (_TILE + _GAP), top + row * (_SCENE - _TILE)))
    for caption, picture, x, y in panels:
        pen.text((x, y - _CAPTION + 4), caption, _INK, font)
        sheet.paste(picture, (x, y))
    return sheet


def _mapped(points: Array, homography: Array) -> list[tuple[float, float]]:
    lifted = np.column_stack([points, np.ones(len(points))]) @ homography.T
    return [(x / w, y / w) for x, y, w in lifted.tolist()]


def _stretched(values: Array, known: Mask) -> Array:
    """Grey from dark to white over all but the extremes of the known values, and black elsewhere."""
    if not known.any():
        return np.zeros(values.shape, np.uint8)
    low, high = np.percentile(values[known], (1, 99))
    return _bytes((30 + 225 * np.clip((values - low) / (high - low + 1e-6), 0, 1)) * known)


def _coloured(codes: Array, count: float) -> Array:
    return cv2.cvtColor(cv2.applyColorMap(_bytes(codes * (255 / (count - 1))), cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)


def _bytes(values: Array) -> Array:
    return np.asarray(np.rint(np.clip(values, 0, 255)), np.uint8)
