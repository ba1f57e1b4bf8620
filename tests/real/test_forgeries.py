import cv2
import numpy as np
import pytest

from tests.recognition.rois import noise

MEMBERS = 6

pytestmark = pytest.mark.parametrize(("name", "options"), [("tongji-roi", ["--roi"]), ("polyu-ccd-hand", [])])


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32)


@pytest.fixture
def saved(tmp_path):
    def save(label, pictures):
        paths = [tmp_path / f"{label}-{index}.png" for index in range(len(pictures))]
        for path, picture in zip(paths, pictures, strict=True):
            cv2.imwrite(str(path), np.clip(picture, 0, 255).astype(np.uint8))
        return paths

    return save


@pytest.fixture
def admitted(palmgate, options):
    return lambda paths: [line["person"] for line in palmgate("identify", "--json", *options, *paths).lines]


@pytest.mark.parametrize(("members", "samples"), [(1, 1), (MEMBERS, 3)])
def test_noise_stripes_an_average_and_a_mirrored_other_hand_are_denied(
    palmgate, files, saved, admitted, name, options, members, samples
):
    palms = files(name, "enrol")[:40]
    for member in range(members):  # a person's two hands are neighbours in the manifest
        assert palmgate("enroll", f"p{member}", *options, *palms[2 * member][:samples]).status == 0
    average = np.mean([grey(palm[0]) for palm in palms], axis=0)
    y, x = np.indices(average.shape)
    waves = [np.sin((x * np.cos(turn) + y * np.sin(turn)) / step) for turn in (0, 0.8, 1.6, 2.4) for step in (1.3, 3)]
    other_hands = [grey(palms[2 * member + 1][0]) for member in range(members)]
    forgeries = [
        *saved("average", [average]),
        *saved("noise", [average * (1 + 0.1 * noise(sigma, average.shape)) for sigma in (0.3, 1.5, 3)]),
        *saved("stripes", [average * (1 + 0.15 * wave) for wave in waves]),
        *saved("mirrored", [np.flip(hand, axis) for hand in other_hands for axis in (0, 1)]),
    ]
    assert admitted([files(name, "probe")[0][0], *forgeries]) == ["p0"] + [None] * len(forgeries)


@pytest.mark.parametrize("peak", [80, 400])
def test_a_shared_glare_spot_is_denied(palmgate, files, saved, admitted, name, options, peak):
    pictures = [grey(palm[0]) for palm in files(name, "enrol")[:MEMBERS]]
    height, width = pictures[0].shape
    y, x = np.indices((height, width))
    spot = peak * np.exp(-((np.hypot(x - 0.55 * width, y - 0.5 * height) / 20) ** 4))
    member, *strangers = saved("glare", [picture + spot for picture in pictures])
    assert palmgate("enroll", "ann", *options, member).status == 0
    assert admitted([member, *strangers]) == ["ann"] + [None] * len(strangers)


def test_dirt_does_not_carry_a_strangers_sample_into_a_palm(palmgate, files, saved, admitted, name, options):
    enrol, probe = files(name, "enrol"), files(name, "probe")
    pictures = [grey(path) for path in (enrol[10][0], *enrol[3][:2])]
    palmgate(
        "enroll", "ann", *options, *saved("dirty", [each * (1 + 0.03 * noise(1.5, each.shape)) for each in pictures])
    )
    assert "ann" in admitted(probe[3])
    assert set(admitted(probe[10])) == {None}
