import cv2
import numpy as np
import pytest

from firmware_bridge.cameras.raw import RawLayout
from firmware_bridge.files import read_frame
from firmware_bridge.frame import BadFrame, Geometry

GEOMETRY = Geometry(1, 1)
DEPTH = np.arange(100, 100 + 20 * 30, dtype=np.float32).reshape(20, 30)
DEPTH[3, 4] = np.nan
CAMERA = "element camera 1\nproperty int viewportx\nproperty int viewporty\n"


def ply(form, before="", after="", sign=1):
    points = np.column_stack([np.zeros((DEPTH.size, 2)), sign * DEPTH.ravel()]).astype("<f4")
    header = f"ply\nformat {form} 1.0\n{before}element vertex {DEPTH.size}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz") + f"{after}end_header\n"
    if form == "ascii":
        return (header + "".join(f"{x} {y} {z}\n" for x, y, z in points) + ("30 20\n" if after else "")).encode()
    return header.encode() + points.tobytes() + (np.array([30, 20], "<i4").tobytes() if after else b"")


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
@pytest.mark.parametrize(
    "how",
    [{"before": "obj_info num_cols 30\nobj_info num_rows 20\n"}, {"after": CAMERA}, {"after": CAMERA, "sign": -1}],
)
def test_an_organised_cloud_gives_its_z(tmp_path, form, how):
    (tmp_path / "a.PLY").write_bytes(ply(form, **how))
    np.testing.assert_array_equal(read_frame(tmp_path / "a.PLY", geometry=GEOMETRY).pixels, DEPTH)


@pytest.mark.parametrize("stored", [DEPTH, DEPTH.astype(">f8"), np.asfortranarray(DEPTH), DEPTH[..., None]])
def test_an_array_keeps_its_values(tmp_path, stored):
    np.save(tmp_path / "a.npy", stored)
    np.testing.assert_array_equal(read_frame(tmp_path / "a.npy", geometry=GEOMETRY).pixels, DEPTH)


def test_what_is_no_depth_map_names_its_cause(tmp_path):
    (tmp_path / "a.ply").write_bytes(ply("ascii"))
    np.save(tmp_path / "pickle.npy", np.array([{}]))
    np.save(tmp_path / "cube.npy", np.zeros((20, 20, 3)))
    for name, cause in {"a.ply": "not organised", "pickle.npy": "Python objects", "cube.npy": "one channel"}.items():
        with pytest.raises(BadFrame, match=cause):
            read_frame(tmp_path / name, geometry=GEOMETRY)
    with pytest.raises(BadFrame, match="only as depth"):
        read_frame(tmp_path / "cube.npy")


def test_a_camera_command_may_give_float32():
    np.testing.assert_array_equal(RawLayout("float32", 30, 20, 120).pixels(DEPTH.tobytes()), DEPTH)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_float_tiff_keeps_its_values(tmp_path, kind):
    cv2.imwrite(str(tmp_path / "a.tif"), DEPTH.astype(kind))
    np.testing.assert_array_equal(read_frame(tmp_path / "a.tif", geometry=GEOMETRY).pixels, DEPTH)
