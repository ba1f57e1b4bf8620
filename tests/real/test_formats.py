import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

TURNED_LEFT = 6  # the EXIF orientation of a picture that must be turned right to be upright


def variants(source, folder):
    """One frame in every form that must give the same decision."""
    folder.mkdir()
    picture = Image.open(source)
    for name in ("a.png", "a.bmp", "a.tiff", "a.jpg", "paume de Zoë.PNG"):
        picture.save(folder / name)
    for mode in ("L", "LA", "RGB", "RGBA"):
        picture.convert(mode).save(folder / f"{mode}.png")
    for mode in ("L", "RGB"):
        deep = np.array(picture.convert(mode), np.uint16) * 257
        cv2.imwrite(str(folder / f"16-bit {mode}.png"), deep if mode == "L" else deep[..., ::-1])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = TURNED_LEFT
    picture.transpose(Image.Transpose.ROTATE_90).save(folder / "turned.jpg", exif=exif)
    zoom = (12e6 / (picture.width * picture.height)) ** 0.5
    picture.resize((round(zoom * picture.width), round(zoom * picture.height))).save(folder / "12 megapixels.jpg")
    return sorted(folder.iterdir())


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize(
    ("name", "options"), [("tongji-roi", ["--roi"]), ("polyu-ccd-hand", []), ("free-pose-hand", [])]
)
def test_the_file_format_does_not_change_the_decision(palmgate, files, tmp_path, name, options, samples):
    enrol, probe = files(name, "enrol"), files(name, "probe")
    assert palmgate("enroll", "ann", *options, *enrol[1][:samples]).status == 0
    for label, source, expected in (
        ("enrolled", enrol[1][0], ("ann", "match")),
        ("later", probe[1][0], ("ann", "match")),
        ("stranger", probe[2][0], (None, "unknown_palm")),
    ):
        forms = variants(source, tmp_path / label)
        lines = palmgate("identify", "--json", *options, *forms).lines
        assert {line["file"]: (line["person"], line["reason"]) for line in lines} == dict.fromkeys(
            map(str, forms), expected
        )
