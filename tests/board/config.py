"""The guest's config: the manual's reference build, with a V4L2 camera."""

import tomlkit

from tests.board import pictures

PATH = "/var/lib/palmgate/config.toml"
LINES = {"relay": 17, "green_led": 22, "red_led": 23, "buzzer": 24, "exit_button": 5, "contact": 6, "tamper": 13}
# The release that is upgraded from has no working `v4l2` source, and finds no chip by its label.
AS_RELEASED = {"camera": {"source": "v4l2-ctl"}, "door": {"chip": "/dev/gpiochip1"}}


def text(camera=(), door=(), *, is_paired=False):
    settings = {"hand_check": "none"} | _settings(camera, door)  # the camera plays plain pictures
    if is_paired:  # the pairing file names the broker
        del settings["mqtt"]
    return tomlkit.dumps(settings)


def released_text():
    return tomlkit.dumps(_settings(**AS_RELEASED))


def _settings(camera=(), door=()):
    width, height = pictures.size()
    return {
        "terminal": "front",
        "rtc": "rtc0",
        "camera": {"source": "v4l2", "device": "/dev/video0", "format": "grey", "width": width, "height": height}
        | dict(camera),
        "door": LINES | {"pulse_seconds": 2} | dict(door),
        "mqtt": {"broker": "mqtt://localhost:1883"},
    }
