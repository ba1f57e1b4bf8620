"""What the config says is plugged in. No GPIO line is requested, no serial port opened, and nothing published."""

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from edge.core.config import Config
from edge.core.reasons import Fault
from edge.diagnostics.aim import frames_of
from edge.link.broker import Broker
from edge.link.connection import DEAD_SECONDS, Connection
from edge.sync.pairing import Pairing
from edge.system.state_folder import StateFolder
from edge.terminal.hardware.panel import read_key
from firmware_bridge.client import BridgeClient
from firmware_bridge.door_io.chips import HEADER_LABELS, find_chip, list_chips
from firmware_bridge.frame import Frame
from firmware_bridge.source import BridgeError, CameraFault
from firmware_bridge.transport import is_served

REFUSAL_SECONDS = 1.0
FRAMES = 3
FAULTS = 6  # a camera that is still starting has one every 2.5 s, and may take 10 s


def test_camera(
    folder: StateFolder, settings: Config, tmp_path: Path, record_property: Callable[[str, str], None]
) -> None:
    """Through the bridge if one runs, which costs the door a few frames. Otherwise through a scratch one."""
    if settings.camera is None:
        pytest.skip("the config has no [camera]")
    with ExitStack() as stack:
        if not (folder.is_installed or is_served(folder.bridge_socket)):
            folder = StateFolder(tmp_path)
        try:
            frame = _last_frame(stack.enter_context(frames_of(folder, settings.camera)))
        except BridgeError as error:
            pytest.fail(f"no frames: {error}. Check the cable, and compare [camera] with `palmgate aim --list`")
    record_property("frame", f"{frame.modality} {frame.pixels.shape[1]}×{frame.pixels.shape[0]}")


def test_camera_shows_shape(settings: Config) -> None:
    if not settings.checks_hands:
        pytest.skip('hand_check is "none", so a photograph opens the door')
    if settings.camera is None:
        pytest.skip("the config has no [camera]")
    if not settings.camera.shows_shape:
        pytest.fail(Fault.NO_SHAPE.explanation)


def test_broker(folder: StateFolder, settings: Config, record_property: Callable[[str, str], None]) -> None:
    """A broker may allow each login one connection, as a hub's does. So a running daemon's login is never used."""
    if pairing := Pairing.find(folder):
        broker = pairing.reach(None, settings.mqtt, folder)
    elif settings.mqtt.broker is not None:
        broker = Broker.at(settings.mqtt.broker, settings.mqtt)
    else:
        pytest.skip("the config names no broker")
    try:
        if folder.control_socket.exists():
            _knock(broker)
            record_property("broker", "reached, but not signed in beside the running daemon")
        else:
            _sign_in(broker)
    except OSError as error:
        pytest.fail(f"{broker}: {error}. Check that the broker runs, and the address, login and certificates in [mqtt]")


def test_gpio_lines_exist(settings: Config, record_property: Callable[[str, str], None]) -> None:
    door = settings.door
    if not door.lines:
        pytest.skip("the config's [door] has no GPIO line")
    if door.simulate:
        pytest.skip("the door's lines are simulated")
    try:
        chip = find_chip(door.chip)
        header = next((each for each in list_chips() if each.label in HEADER_LABELS), chip)
    except OSError as error:
        pytest.fail(str(error.strerror))
    if chip.path == door.chip and chip.label != header.label:
        pytest.fail(
            f"{chip.path} is {chip.label}, but the board's header is {header.label}. "
            "Remove `door.chip`, or set it to the label of the chip that you mean"
        )
    for name, line in door.lines.items():
        if line >= chip.line_count:
            pytest.fail(f"{chip.label} has no line {line}. Correct `door.{name}` or `door.chip`")
    record_property("chip", f"{chip.label} at {chip.path}")


def test_osdp_port_and_key(settings: Config) -> None:
    if settings.osdp is None:
        pytest.skip("the config has no [osdp]")
    port = settings.osdp.port
    if not (port.is_char_device() and os.access(port, os.R_OK | os.W_OK)):
        pytest.fail(f"{port} is missing or closed to this user. Plug the RS-485 adapter in, or correct `osdp.port`")
    if settings.osdp.key_file:
        read_key(settings.osdp.key_file)


def _knock(broker: Broker) -> None:
    """Under TLS 1.3, a broker refuses a client's certificate only after the handshake."""
    with socket.create_connection((broker.host, broker.port), DEAD_SECONDS) as plain:
        if broker.tls:
            with broker.tls.wrap_socket(plain, server_hostname=broker.host) as secure:
                secure.settimeout(REFUSAL_SECONDS)
                with suppress(TimeoutError):
                    if not secure.recv(1):
                        raise ConnectionError("the broker hung up")


def _sign_in(broker: Broker) -> None:
    connection = Connection(broker, f"palmgate-selftest-{secrets.token_hex(2)}")
    while not connection.accepted:
        connection.exchange(REFUSAL_SECONDS)
    connection.disconnect()


def _last_frame(bridge: BridgeClient) -> Frame:
    frames = faults = 0
    while True:
        reply = bridge.read()
        if isinstance(reply, Frame):
            if (frames := frames + 1) == FRAMES:
                return reply
        elif (faults := faults + 1) == FAULTS:
            raise BridgeError(reply.text if isinstance(reply, CameraFault) else "the bridge is playing files")
