"""The real gpiod, over a preloaded library that answers for the kernel's GPIO chips."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edge.selftest.runner import STATE_VARIABLE
from tests.needs import missing
from tests.pins import LINES, Board

EARLY_PI_5 = {0: "gpio-brcmstb@107d508500", 1: "gpio-brcmstb@107d508520", 4: "pinctrl-rp1"}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("cc"):
        missing("a C compiler")
    built = tmp_path_factory.mktemp("gpio") / "gpio_chips.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, Path(__file__).parents[1] / "gpio_chips.c"], check=True)
    return built


@pytest.fixture
def machine(library, tmp_path, state):
    """Makes the chips, by number and label, and the config. Gives each chip's far side, and the environment."""

    def make(labels, *settings):
        folder = tmp_path / "dev"
        folder.mkdir()
        for number, label in labels.items():
            (folder / f"gpiochip{number}").write_text(f"{label} 32")
        state.mkdir()
        (state / "config.toml").write_text("\n".join(["[door]", *settings]))
        boards = {number: Board(folder / f"lines-gpiochip{number}") for number in labels}
        return boards, os.environ | {"LD_PRELOAD": str(library), "GPIO_CHIPS": str(folder)}

    return make


@pytest.mark.parametrize(
    ("labels", "setting", "driven"),
    [
        (EARLY_PI_5, "", 4),
        ({10: "gpio-brcmstb@107d508500", 15: "pinctrl-rp1"}, "", 15),
        ({0: "pinctrl-bcm2711", 1: "raspberrypi-exp-gpio"}, "", 0),
        ({0: "pinctrl-bcm2835", 2: "mcp23017"}, "chip = 'mcp23017'", 2),
        (EARLY_PI_5, "chip = '/dev/gpiochip1'", 1),
        ({0: "300b000.pinctrl", 1: "7022000.pinctrl"}, "", 0),
    ],
)
def test_chip_is_found_by_its_label_or_its_path(machine, spawn, labels, setting, driven):
    boards, environment = machine(labels, setting, "relay = 17")
    lock = spawn("lock", env=environment)
    assert lock.status() == 0, lock.err
    assert {number: board.levels() for number, board in boards.items() if board.levels()} == {driven: [0]}


@pytest.mark.parametrize(
    ("labels", "setting", "cause"),
    [
        ({0: "gpio-brcmstb@107d508500"}, "", "chips: gpio-brcmstb@107d508500 at /dev/gpiochip0"),
        ({0: "ftdi-cbus", 1: "ftdi-cbus"}, "chip = 'ftdi-cbus'", "several chips have the label ftdi-cbus"),
        (EARLY_PI_5, "chip = '/dev/gpiochip9'", "/dev/gpiochip9: No such file"),
    ],
)
def test_no_chip_is_guessed(machine, spawn, labels, setting, cause):
    boards, environment = machine(labels, setting, "relay = 17")
    lock = spawn("lock", env=environment)
    assert (lock.status(), cause in lock.err) == (2, True), lock.err
    assert not any(board.levels() for board in boards.values())


@pytest.mark.parametrize(
    ("settings", "finding"),
    [
        (["chip = '/dev/gpiochip0'", "relay = 17"], "the board's header is pinctrl-rp1"),
        (["relay = 32"], "has no line 32"),
        (["chip = '/dev/gpiochip4'", "relay = 17"], "1 passed"),
        (["chip = 'gpio-brcmstb@107d508500'", "relay = 17"], "1 passed"),
    ],
)
def test_selftest_fails_on_the_wrong_chip(machine, state, settings, finding):
    _, environment = machine(EARLY_PI_5, *settings)
    environment |= {STATE_VARIABLE: str(state), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "--pyargs", "edge.selftest.test_devices", "-k", "gpio"]
    ended = subprocess.run(command, env=environment, cwd=state, capture_output=True, text=True)
    assert finding in ended.stdout


@pytest.mark.parametrize(("invert", "locked", "pull"), [("[]", 0, "down"), ("['relay']", 1, "up")])
def test_outputs_start_inactive_and_are_pulled_that_way(machine, spawn, invert, locked, pull):
    wiring = (f"{name} = {line}" for name, line in LINES.items())
    boards, environment = machine({0: "pinctrl-bcm2711"}, *wiring, f"invert = {invert}", "pulse_seconds = 0.3")
    board = boards[0]

    def pulls():
        return {name: (board.folder / f"{line}.bias").read_text() for name, line in LINES.items()}

    daemon = spawn("run", env=environment).says("Ready.")
    board.press_exit()
    board.reaches(locked, 1 - locked, locked)
    assert spawn("lock", env=environment).says("holds the door's lines").status() == 2
    assert (daemon.stop(), spawn("lock", env=environment).status()) == (0, 0)
    assert board.levels() == [locked, 1 - locked, locked]
    assert pulls() == {
        "relay": pull,
        **dict.fromkeys(("green_led", "red_led", "buzzer"), "down"),
        **dict.fromkeys(("exit_button", "contact", "tamper"), "up"),
    }
