"""The server and the client, over real sockets."""

import stat
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from firmware_bridge import feed, server
from firmware_bridge.client import BridgeClient
from firmware_bridge.frame import Frame, Geometry
from firmware_bridge.limits import MAX_CLIENTS
from firmware_bridge.protocol import decode_reply, encode_reply, encode_request
from firmware_bridge.replay import Replay
from firmware_bridge.server import BridgeServer, serving
from firmware_bridge.simulator import SimulatedCamera
from firmware_bridge.source import BadFile, BridgeError, CameraFault, EndOfReplay
from firmware_bridge.transport import Exchange, connect, listen


def numbered(sequence):
    return Frame(np.zeros((16, 16), np.uint8), sequence=sequence)


class Camera:
    """Each read takes the next step, and then gives a frame numbered by the read."""

    live = True

    def __init__(self, *steps):
        self.steps, self.reads = list(steps), 0

    def read(self):
        self.reads += 1
        if self.steps:
            self.steps.pop(0)()
        return numbered(self.reads)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bridge.sock"


@pytest.fixture
def client(path):
    with BridgeClient(path) as client:
        yield client


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "frames"
    (folder / "older.png").mkdir(parents=True)
    for name, grey in [("c.PNG", 30), ("a.bmp", 10), ("d é.tif", 40), (".hidden.png", 99)]:
        Image.new("L", (32, 32), grey).save(folder / name)
    (folder / "b.png").touch()
    (folder / "manifest.csv").write_text("path,palm,role\n")
    return folder


@contextmanager
def driver(path, behave):
    """Someone else's bridge, which takes one request and then behaves as it likes."""

    def run():
        with listener.accept()[0] as connection:
            connection.recv(64)
            behave(connection)

    with listen(path) as listener:
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        yield
        thread.join()


def test_replay_serves_frame_files_in_name_order_with_a_bad_one_in_its_place(path, client, folder):
    with serving(path, Replay(folder, is_roi=True)):
        a, b, c, d, *ends = [client.read() for _ in range(6)]
    assert [(f.sequence, f.pixels[0, 0], f.is_roi) for f in (a, c, d)] == [(1, 10, True), (3, 30, True), (4, 40, True)]
    assert b == BadFile("b.png", "the file is empty", 2)
    assert ends == [EndOfReplay()] * 2


def test_replay_carries_depth_larger_than_the_socket_buffer(path, client, tmp_path):
    depth = np.random.default_rng(0).integers(0, 65536, (1200, 1600), np.uint16)
    Image.fromarray(depth).save(tmp_path / "a.tif")
    geometry = Geometry(0.125, focal_length=476.0)
    with serving(path, Replay(tmp_path, geometry=geometry)):
        frame = client.read()
    assert frame.geometry == geometry
    np.testing.assert_array_equal(frame.pixels, depth)


def test_replay_of_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(BridgeError, match="No such file"):
        Replay(tmp_path / "missing")


def test_replay_sends_again_a_frame_lost_with_its_connection(path, client, folder):
    with serving(path, Replay(folder)):
        assert client.read().sequence == 1
        with connect(path) as lost:
            exchange = Exchange(lost, 10)
            exchange.send(encode_request(1))
            exchange.receive(10)
        assert [client.read().sequence for _ in range(3)] == [2, 3, 4]


def test_a_slow_replay_is_no_fault_and_loses_nothing_to_a_timeout(path, monkeypatch):
    monkeypatch.setattr(feed, "CAMERA_TIMEOUT_S", 0.01)
    decoded = threading.Event()
    source = Camera(decoded.wait)
    source.live = False
    with serving(path, source), BridgeClient(path, timeout=0.2) as impatient, BridgeClient(path) as client:
        with pytest.raises(BridgeError, match="stalled"):
            impatient.read()
        decoded.set()
        assert [client.read().sequence for _ in range(2)] == [1, 2]


def test_a_live_frame_is_captured_after_it_is_asked_for(path, client):
    with serving(path, SimulatedCamera(frame_rate=100)):
        first = client.read()
        time.sleep(0.2)
        asked = time.monotonic_ns()
        second = client.read()
    assert second.captured_ns >= asked
    assert second.sequence - first.sequence >= 19


def test_an_exception_in_the_source_is_a_fault_and_the_bridge_lives_on(path, client):
    def unplugged():
        raise OSError("the camera is unplugged")

    with serving(path, Camera(unplugged)):
        assert client.read() == CameraFault("the camera is unplugged")
        assert client.read().sequence == 2


def test_a_hung_camera_is_a_fault_and_its_late_frame_is_dropped(path, client, monkeypatch):
    recovered = threading.Event()
    with serving(path, Camera(recovered.wait)):
        with monkeypatch.context() as patch:
            patch.setattr(feed, "CAMERA_TIMEOUT_S", 0.1)
            assert client.read() == CameraFault("the camera gave no frame for 0.1 s")
        recovered.set()
        assert client.read().sequence == 2


def test_both_ends_can_stop_while_the_source_hangs(path, client):
    reading, released = threading.Event(), threading.Event()
    source = Camera(lambda: (reading.set(), released.wait()))
    source.live = False
    with serving(path, source):
        threading.Thread(target=lambda: (reading.wait(), client.close())).start()
        for _ in range(2):
            with pytest.raises(BridgeError, match="closed"):
                client.read()
    released.set()
    assert not path.exists()


def test_the_client_finds_a_bridge_that_starts_late_or_restarts(path, client):
    for _ in range(2):
        with pytest.raises(BridgeError, match="no bridge answers"):
            client.read()
        with serving(path, Camera()):
            assert client.read().sequence == 1
        with pytest.raises(BridgeError, match="closed"):
            client.read()


def test_idle_connections_do_not_keep_a_daemon_out(path, client):
    with serving(path, Camera()):
        idle = [BridgeClient(path) for _ in range(MAX_CLIENTS + 2)]
        for other in idle:
            other.read()
        assert client.read().sequence == len(idle) + 1
        with pytest.raises(BridgeError, match="closed"):
            idle[0].read()
        for other in idle:
            other.close()


@pytest.mark.parametrize(
    ("request_bytes", "cause"),
    [
        (b"hello, bridge", "does not speak"),
        (b"PALM\2\0\1\0", "version 2"),
        (encode_reply(EndOfReplay()), "expected a request"),
        (b"PAL", "stalled"),
    ],
)
def test_a_bad_request_is_told_why_and_the_bridge_lives_on(path, client, monkeypatch, request_bytes, cause):
    monkeypatch.setattr(server, "REQUEST_TIMEOUT_S", 0.4)
    with serving(path, Camera()), connect(path) as connection:
        exchange = Exchange(connection, 10)
        exchange.send(request_bytes)
        assert cause in decode_reply(exchange.receive).text
        assert client.read().sequence == 1


def test_a_frame_cut_short_is_an_error(path, client):
    short = encode_reply(numbered(1))[:-1]
    with driver(path, lambda peer: peer.send(short)), pytest.raises(BridgeError, match="closed"):
        client.read()


def test_a_trickle_of_bytes_does_not_extend_the_deadline(path):
    def trickle(peer):
        for byte in encode_reply(numbered(1)):
            try:
                peer.send(bytes([byte]))
            except OSError:
                return
            time.sleep(0.02)

    with driver(path, trickle), pytest.raises(BridgeError, match="stalled"):
        BridgeClient(path, timeout=0.2).read()


def test_the_socket_is_for_its_owner_and_group_alone(path):
    with BridgeServer(path, Camera()):
        assert stat.S_IMODE(path.stat().st_mode) == 0o660


def test_a_stale_socket_is_replaced_under_a_path_too_long_for_an_address(tmp_path):
    path = tmp_path / ("é" * 100) / "bridge.sock"
    path.parent.mkdir()
    listen(path).close()
    with serving(path, Camera()), BridgeClient(path) as client:
        assert client.read().sequence == 1


def test_a_second_bridge_is_refused_and_the_first_serves_on(path, client):
    with serving(path, Camera()):
        with pytest.raises(BridgeError, match="already serving"):
            BridgeServer(path, Camera())
        assert client.read().sequence == 1


def test_a_file_in_the_sockets_place_is_kept(path):
    path.write_text("notes")
    with pytest.raises(BridgeError, match="in the way"):
        BridgeServer(path, Camera())
    assert path.read_text() == "notes"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(BridgeError, match=r"missing.*No such file"):
        BridgeServer(tmp_path / "missing" / "bridge.sock", Camera())
