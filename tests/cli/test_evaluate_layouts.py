import csv

import numpy as np
import pytest
from PIL import Image

from tests.recognition import rois

SIDES = ("left", "right")
NAMES = {  # from the person, the side and the sample, of which there are four
    "PolyU 2D of the 3D set": lambda p, s, n: f"Sub2D/Sub2D_{'I' * (n // 2 + 1)}_{2 * p + s}_{n % 2}.bmp",
    "PolyU multispectral": lambda p, s, n: f"NIR/{2 * p + s:04}/{n // 2 + 1}_{n % 2 + 1:02}.jpg",
    "CASIA": lambda p, s, n: f"{p:04}/{p:04}_m_{SIDES[s][0]}_{n + 8:02}.jpg",
    "COEP": lambda p, s, n: f"Database/IMG_{2 * p + s:03} ({n + 8}).JPG",
    "IITD": lambda p, s, n: f"{SIDES[s].title()} Hand/{p:03}_{n + 8}.JPG",
    "IITD segmented": lambda p, s, n: f"Segmented/{SIDES[s].title()}/{p:03}_{n + 8}.bmp",
    "11k Hands": lambda p, s, n: f"Hands/Hand_{8 * p + 4 * s + n:07}.jpg",
    "one folder a palm": lambda p, s, n: f"person {p}/{SIDES[s]}/shot{n + 8}.png",
}


@pytest.mark.parametrize("layout", NAMES)
def test_each_layout_gives_the_figures_of_a_manifest_of_its_files(palmgate, tmp_path, layout):
    manifest, info = ["path,palm,role"], ["id,aspectOfHand,imageName", "1,dorsal left,Hand_9999999.jpg"]
    for person, side, sample in np.ndindex(2, 2, 4):
        path = tmp_path / "set" / NAMES[layout](person + 1, side, sample)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rois.roi(rois.palm(2 * person + side, sample)).pixels).save(path)
        manifest.append(f"{path.relative_to(tmp_path)},{2 * person + side},{'enrol' if sample < 2 else 'probe'}")
        info.append(f"{person},palmar {SIDES[side]},{path.name}")
    (tmp_path / "manifest.csv").write_text("\n".join(manifest))
    if layout == "11k Hands":
        (tmp_path / "set/HandInfo.csv").write_text("\n".join(info))

    def figures(path):
        exports = ["--scores", tmp_path / "scores.csv", "--features", tmp_path / "features.npz"]
        (results,) = palmgate("evaluate", path, "--method", "ldp-pnn", "--json", *exports).lines
        said = results.pop("layout"), results.pop("set"), results["experiments"][0].pop("name")
        rows = csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())
        return said, (results, [(row["probe"], row["is_mate"], row["score"]) for row in rows])

    (found, _, split), as_distributed = figures(tmp_path / "set")
    assert (found, "no visits" in split) == (layout, not layout.startswith("PolyU"))
    assert as_distributed == figures(tmp_path / "manifest.csv")[1]
    assert (len(as_distributed[1]), np.load(tmp_path / "features.npz")["features"].shape) == (8 * 4, (16, 896))
    assert "left alone" in palmgate("evaluate", tmp_path, "--scores", tmp_path / "manifest.csv").err
