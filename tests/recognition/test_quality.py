import cv2
import numpy as np
import pytest

from edge.core.errors import Refusal
from edge.core.reasons import Advice
from edge.recognition.capture import acquire
from firmware_bridge.frame import Frame, Geometry, Modality
from tests.recognition.rois import noise, palm, roi, samples

Y, X = np.mgrid[-64:64, -64:64] * 0.339  # mm
SHEETS = {
    "flat": 0 * X,
    "tilted": 0.4 * X - 0.2 * Y,
    "rolled": np.sqrt(40**2 - X**2),
    "cupped": -0.004 * (X**2 + Y**2),
    "folded": 0.3 * np.abs(X + 0.3 * Y),
    "wavy": 2 * np.sin(X / 7),
}


def refusal(frame):
    with pytest.raises(Refusal) as caught:
        acquire(frame)
    return caught.value.reason


@pytest.mark.parametrize("modality", Modality)
def test_a_good_palm_gets_no_advice(modality):
    assert acquire(roi(palm(0, modality=modality), modality)).advice is None


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda values: cv2.GaussianBlur(values, (0, 0), 4), Advice.BLURRED),
        (lambda values: values / 14, Advice.TOO_DARK),
        (lambda values: np.where(X < 2, 255, values), Advice.GLARE),
        (lambda values: cv2.resize(values, (48, 48), interpolation=cv2.INTER_AREA), Advice.TOO_FAR),
        (lambda values: 128 + 30 * noise(0.1), Advice.TOO_NOISY),
    ],
)
def test_a_poor_picture_gets_advice_ranks_lower_and_is_not_enrolled(door, spoil, advice):
    poor = roi(spoil(palm(0)))
    assert acquire(poor).quality < acquire(roi(palm(0))).quality
    assert door.enrol(ann=[poor])[0].refusal.reason is advice
    assert door.present(poor).reason is advice


def test_a_poor_picture_that_still_matches_gets_in(door):
    door.enrol(ann=samples(0))
    assert door.present(roi(palm(0) / 14)).person == "ann"


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_a_blank_roi_is_refused(grey):
    assert (
        refusal(roi(np.full((128, 128), grey))) is {0: Advice.TOO_DARK, 128: Advice.NO_CREASES, 255: Advice.GLARE}[grey]
    )


@pytest.mark.parametrize("sheet", SHEETS)
@pytest.mark.parametrize("sensor_noise", [0, 0.03, 0.08])
def test_depth_refuses_a_sheet(sheet, sensor_noise):
    assert refusal(roi(250 + SHEETS[sheet] + sensor_noise * noise(0.1), Modality.DEPTH)) is Advice.NO_CREASES


def test_depth_refuses_a_sensor_that_cannot_show_creases():
    depth = palm(0, modality=Modality.DEPTH)
    assert refusal(roi(depth + 0.5 * noise(0.1), Modality.DEPTH)) is Advice.TOO_NOISY
    assert refusal(Frame(depth[::3, ::3], Geometry(1, 1.02), is_roi=True)) is Advice.TOO_COARSE
    assert refusal(roi(np.where(X > 12, depth, np.nan), Modality.DEPTH)) is Advice.DEPTH_HOLES
    assert refusal(roi(depth * np.nan, Modality.DEPTH)) is Advice.NO_HAND
