"""The ONNX graphs are the ones that were released. A changed weight would still load, and give wrong answers."""

import hashlib
from importlib.resources import files

import pytest

_MODELS = files("palmgate_models")
_RELEASED = {name: digest for digest, name in map(str.split, (_MODELS / "SHA256SUMS").read_text().splitlines())}
_PRESENT = {file.name for file in _MODELS.iterdir() if file.name.endswith(".onnx")}


@pytest.mark.parametrize("name", sorted(_PRESENT | _RELEASED.keys()))
def test_model_is_intact(name: str) -> None:
    if name not in _PRESENT:
        pytest.fail(f"models/{name} is missing. Install palmgate again")
    if hashlib.sha256((_MODELS / name).read_bytes()).hexdigest() != _RELEASED.get(name):
        pytest.fail(
            f"models/{name} does not match models/SHA256SUMS. Install palmgate again; if it recurs, change the card."
            " If you changed the model yourself, run `make model-sums`"
        )
