import numpy as np
import pytest

from firmware_bridge.frame import BadFrame, Frame, Geometry

GRID = Geometry(1.0, pixel_pitch=0.3)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"depth_unit": 1}, "either"),
        ({"depth_unit": 1, "pixel_pitch": 1, "focal_length": 500}, "not both"),
        ({"depth_unit": 0, "pixel_pitch": 1}, "depth unit"),
        ({"depth_unit": 1, "pixel_pitch": np.nan}, "pixel pitch"),
        ({"depth_unit": 1, "focal_length": np.inf}, "focal length"),
        ({"depth_unit": 1, "focal_length": 500, "centre": (np.nan, 1)}, "centre"),
    ],
)
def test_an_impossible_geometry_is_refused(fields, cause):
    with pytest.raises(BadFrame, match=cause):
        Geometry(**fields)


@pytest.mark.parametrize(
    ("shape", "dtype", "geometry", "cause"),
    [
        ((32, 32), np.float32, None, "an image must"),
        ((32, 32, 4), np.uint8, None, "an image must"),
        ((32, 32, 3), np.uint16, None, "an image must"),
        ((32,), np.uint8, None, "an image must"),
        ((32, 32), np.uint8, GRID, "depth must"),
        ((32, 32), np.float64, GRID, "depth must"),
        ((0, 32), np.uint8, None, "too small"),
        ((16, 20_000), np.uint8, None, "too large"),
    ],
)
def test_pixels_of_the_wrong_kind_are_refused(shape, dtype, geometry, cause):
    with pytest.raises(BadFrame, match=cause):
        Frame(np.zeros(shape, dtype), geometry)
