import os
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from firmware_bridge.files import read_frame
from firmware_bridge.frame import BadFrame, Geometry, Modality
from firmware_bridge.simulator import SimulatedHand

GRID = Geometry(depth_unit=0.01, pixel_pitch=0.339)
GREY = np.add.outer(np.linspace(0, 160, 48), np.linspace(0, 95, 64)).astype(np.uint8)
COLOUR = np.dstack([GREY, GREY // 2, 255 - GREY])


def png(width, height, bits, colour_type, rows=b""):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def in_bits(pixels, bits):
    return np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tiff", "a.pgm", "Zoë's left hand.PNG"])
def test_lossless_grey_is_read_exactly(tmp_path, name):
    Image.fromarray(GREY).save(tmp_path / name)
    frame = read_frame(tmp_path / name, is_roi=True)
    assert (frame.modality, frame.is_roi) == (Modality.IMAGE, True)
    np.testing.assert_array_equal(frame.pixels, GREY, strict=True)


@pytest.mark.parametrize(
    ("mode", "suffix", "error"),
    [("RGB", "bmp", 0), ("RGBA", "png", 0), ("P", "png", 4), ("CMYK", "tif", 0), ("CMYK", "jpg", 2), ("RGB", "jpg", 2)],
)
def test_colour_comes_out_as_rgb(tmp_path, mode, suffix, error):
    Image.fromarray(COLOUR).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / f"a.{suffix}")
    assert np.abs(read_frame(tmp_path / f"a.{suffix}").pixels - COLOUR.astype(int)).mean() <= error


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bit_grey_fills_the_scale(tmp_path, bits, suffix):
    cv2.imwrite(tmp_path / f"a.{suffix}", in_bits(GREY, bits))
    pixels = read_frame(tmp_path / f"a.{suffix}").pixels
    assert (pixels.dtype, pixels.max()) == (np.uint16, 65535)
    np.testing.assert_array_equal(np.rint(pixels / 257), GREY)


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize(("suffix", "options"), [("png", []), ("tif", []), ("tif", [cv2.IMWRITE_TIFF_COMPRESSION, 1])])
def test_sixteen_bit_colour_fills_the_scale(tmp_path, bits, channels, suffix, options):
    bgra = np.dstack([in_bits(COLOUR[..., ::-1], bits), np.full(GREY.shape, 65535, np.uint16)])
    cv2.imwrite(tmp_path / f"a.{suffix}", bgra[..., :channels], options)
    np.testing.assert_array_equal(read_frame(tmp_path / f"a.{suffix}").pixels, COLOUR, strict=True)


def test_sixteen_bit_grey_with_alpha_fills_the_scale(tmp_path):
    samples = np.dstack([in_bits(GREY, 10), np.full(GREY.shape, 65535)]).astype(">u2")
    (tmp_path / "a.png").write_bytes(png(64, 48, 16, 4, b"".join(b"\0" + row.tobytes() for row in samples)))
    np.testing.assert_array_equal(read_frame(tmp_path / "a.png").pixels, np.dstack([GREY] * 3))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(("orientation", "stored"), [(3, np.rot90(GREY, 2)), (6, np.rot90(GREY)), (2, GREY[:, ::-1])])
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[ImageOps.ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(tmp_path / f"a.{suffix}", exif=exif)
    assert np.abs(read_frame(tmp_path / f"a.{suffix}").pixels - GREY.astype(int)).mean() < 1


def test_fifty_megapixels_are_read_at_half_size_from_a_jpeg_and_else_refused(tmp_path):
    Image.new("L", (8192, 6144)).save(tmp_path / "a.jpg")
    assert read_frame(tmp_path / "a.jpg").pixels.shape == (3072, 4096)
    (tmp_path / "a.png").write_bytes(png(8192, 6144, 1, 0, bytes(1025 * 6144)))
    with pytest.raises(BadFrame, match="too large"):
        read_frame(tmp_path / "a.png")


@pytest.mark.parametrize(("suffix", "dtype"), [("png", "<u2"), ("tif", "<u2"), ("tif", ">u2")])
def test_depth_keeps_its_values(tmp_path, suffix, dtype):
    Image.fromarray(in_bits(GREY, 10).astype(dtype)).save(tmp_path / f"a.{suffix}")
    frame = read_frame(tmp_path / f"a.{suffix}", geometry=GRID)
    assert frame.geometry == GRID
    np.testing.assert_array_equal(frame.pixels, in_bits(GREY, 10), strict=True)


def test_float_depth_has_nan_wherever_there_is_no_distance(tmp_path):
    depth = GREY.astype(np.float32) + 200.5
    depth[0, :3] = np.nan, np.inf, -1
    Image.fromarray(depth).save(tmp_path / "a.tif")
    depth[0, :3] = np.nan
    np.testing.assert_array_equal(read_frame(tmp_path / "a.tif", geometry=GRID).pixels, depth, strict=True)
    with pytest.raises(BadFrame, match="as depth"):
        read_frame(tmp_path / "a.tif")


@pytest.mark.parametrize(("pixels", "cause"), [(GREY, "8-bit PNG"), (COLOUR, "colour PNG")])
def test_a_photograph_is_not_depth(tmp_path, pixels, cause):
    Image.fromarray(pixels).save(tmp_path / "a.png")
    with pytest.raises(BadFrame, match=cause):
        read_frame(tmp_path / "a.png", geometry=GRID)


def test_a_polyu_roi_is_column_major_and_shifted_to_positive_distances(tmp_path):
    heights = np.add.outer(np.arange(128) / 16 - 4, np.arange(128) / 64).astype("<f4")
    heights[5, 9] = np.nan
    heights.T.tofile(tmp_path / "Sub3D_I_1_0.DAT")
    frame = read_frame(tmp_path / "Sub3D_I_1_0.DAT")
    assert (frame.is_roi, frame.geometry) == (True, Geometry(1.0, pixel_pitch=0.339))
    np.testing.assert_array_equal(frame.pixels, heights + 5)


def test_a_polyu_roi_with_no_reading_is_still_a_frame(tmp_path):
    np.full(128 * 128, np.nan, "<f4").tofile(tmp_path / "a.dat")
    assert np.isnan(read_frame(tmp_path / "a.dat").pixels).all()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", b"", "empty"),
        ("a.png", b"person,path\n", "not a PNG"),
        ("a.gif", b"GIF89a" + bytes(64), "not a PNG"),
        ("a.png", png(50_000, 50_000, 8, 0), "too large"),
        ("a.png", png(10_000, 10_000, 8, 0), "too large: 10000×10000"),
        ("a.png", png(1, 1, 8, 0, bytes(2)), "too small"),
        ("a.dat", bytes(100), "has 100"),
        ("a.dat", np.random.default_rng(0).bytes(65536), "not a PolyU 3D RoI"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")  # pytest drops the module's own filter
def test_bad_content_names_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadFrame, match=cause):
        read_frame(tmp_path / name)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "jpg", "pgm"])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)).save(path)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(BadFrame, match="truncated"):
        read_frame(path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (os.mkdir, "folder"),
        (os.mkfifo, "pipe"),
        (lambda path: path.symlink_to(path), "cannot be read"),
    ],
)
def test_what_is_not_a_readable_file_names_its_cause(tmp_path, make, cause):
    make(tmp_path / "a.png")
    with pytest.raises(BadFrame, match=cause):
        read_frame(tmp_path / "a.png")


def test_damaged_files_write_nothing_to_stderr(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(120):
        path = tmp_path / f"{index}.{['tif', 'tif', 'png', 'jpg', 'bmp'][index % 5]}"
        Image.fromarray(COLOUR).save(path, compression=["tiff_lzw", "tiff_adobe_deflate", "raw"][index % 3])
        content = np.fromfile(path, np.uint8)
        content[rng.integers(-140, 140, 4)] = rng.integers(0, 256, 4)
        content.tofile(path)
    (tmp_path / "large.png").write_bytes(png(10_000, 10_000, 8, 0))
    script = (
        "import sys\nfrom firmware_bridge.files import *\nsilence_decoders()\nfor name in sys.argv[1:]:\n"
        "    try: read_frame(name)\n    except BadFrame: print('refused')"
    )
    result = subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("refused") > 40


def test_a_depth_map_read_as_a_picture_is_named_but_a_cut_out_photograph_is_read(tmp_path):
    hand, path = SimulatedHand(1), tmp_path / "hand.png"
    depth = hand.frame(Modality.DEPTH, 0).pixels
    cv2.imwrite(str(path), depth)
    with pytest.raises(BadFrame, match="--depth"):
        read_frame(path)
    photograph = hand.frame(Modality.IMAGE, 0).pixels.astype(np.uint16) * 257
    cv2.imwrite(str(path), photograph * (photograph > 20_000))
    assert read_frame(path).modality is Modality.IMAGE


@pytest.mark.parametrize(
    ("size", "decoded"),
    [((1600, 1200), (800, 600)), ((3200, 2400), (800, 600)), ((4800, 400), (2400, 200)), ((1600, 1201), (1600, 1201))],
)
def test_a_jpeg_is_decoded_only_so_small_that_the_same_blocks_can_be_averaged(tmp_path, size, decoded):
    def shrunk(grey):
        return np.asarray(grey.reduce(-(-grey.width // 800)), float)

    Image.fromarray(COLOUR).resize(size, Image.Resampling.BICUBIC).save(path := tmp_path / "a.jpg", quality=95)
    quick, whole = (Image.fromarray(read_frame(path, shrunk_to=side).pixels) for side in (800, None))
    assert (quick.mode, quick.size, whole.mode, whole.size) == ("L", decoded, "RGB", size)
    assert np.abs(shrunk(quick) - shrunk(whole.convert("L"))).mean() < 0.5
    assert read_frame(path, is_roi=True, shrunk_to=800).pixels.shape == size[::-1]
