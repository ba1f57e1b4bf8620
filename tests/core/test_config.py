import re
from pathlib import Path

import pytest

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.hardware import CameraSettings
from edge.core.person_text import parse_detail
from edge.system.config_file import load_config

MANUAL = Path(__file__).parents[2] / "docs" / "configuration.md"


def load(tmp_path, data):
    path = tmp_path / "palmgate.toml"
    path.write_bytes(data)
    return load_config(path)


def test_no_file_gives_the_defaults():
    config = load_config(None)
    assert (config.terminal, config.false_accept_rate) == ("door", 1e-5)


def test_a_decomposed_accent_names_the_same_door(tmp_path):
    name = "entre\N{COMBINING ACUTE ACCENT}e"
    assert load(tmp_path, f'terminal = "{name}"'.encode()).terminal == "entrée"
    assert parse_detail("doors", name) == ("entrée",)


def test_a_file_from_a_windows_editor_is_read(tmp_path):
    config = load(tmp_path, 'terminal = "entrée-2"\r\nfalse_accept_rate = 1e-6\r\n'.encode("utf-8-sig"))
    assert (config.terminal, config.false_accept_rate) == ("entrée-2", 1e-6)


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b"termnal = 'a'", "`termnal`"),
        (b"terminal = 7", "`terminal`"),
        (b"terminal = 'a/#'", "`terminal`"),
        (b'terminal = "a\\n"', "`terminal`"),
        (b"terminal = ''", "`terminal`"),
        (b"false_accept_rate = '1e-5'", "`false_accept_rate`"),
        (b"false_accept_rate = 0", "`false_accept_rate`"),
        (b"false_accept_rate = 0.5", "`false_accept_rate`"),
        (b"false_accept_rate = nan", "`false_accept_rate`"),
        (b"\nterminal = front", "line 2"),
        ("terminal = 'a'".encode("utf-16"), "UTF-8"),
        pytest.param(b"a = " + b"[" * 20_000, "nested", id="deep"),
        pytest.param(b"#" * (limits.CONFIG_BYTES + 1), "limit", id="large"),
    ],
)
def test_a_mistake_is_named(tmp_path, data, named):
    with pytest.raises(PalmgateError, match=named):
        load(tmp_path, data)


def test_a_missing_file_is_not_taken_for_an_empty_one(tmp_path):
    with pytest.raises(PalmgateError, match="No such file"):
        load_config(tmp_path / "absent.toml")


def test_the_manuals_examples_load(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert examples
    for example in examples:
        load(tmp_path, example.encode())


@pytest.mark.parametrize(
    ("keys", "is_set"),
    [
        ({}, True),
        ({"source": "v4l2-ctl", "format": "grey", "arguments": ("--set-ctrl=sharpness=0",)}, True),
        ({"source": "v4l2-ctl", "format": "grey", "arguments": ("-c", "exposure_time_absolute=40")}, False),
        ({"source": "v4l2-ctl", "format": "grey", "arguments": ("--set-ctrl=gain=0",)}, False),
        ({"source": "rpicam-vid"}, False),
        ({"format": "z16", "depth_unit": 1, "focal_length": 400}, False),
    ],
)
def test_exposure_is_set_for_the_palm_where_it_can_be_and_the_installer_has_set_none(keys, is_set):
    assert CameraSettings(**keys).exposes_for_palm is is_set
    if not is_set:
        with pytest.raises(ValueError, match="exposure"):
            CameraSettings(**keys, exposure="palm")
