import json
import socket
import stat

import pytest

from edge.terminal.control import taking_requests
from edge.terminal.requests import RequestQueue


@pytest.mark.parametrize(
    "line",
    [b"", b"{}", b"\xff", b"[" * 8000, b"x" * 9000, b'{"person": {"id": "a\\nb"}, "replace": false}'],
    ids=["empty", "no keys", "not text", "nested", "too long", "bad id"],
)
def test_bad_request_is_answered_and_starts_nothing(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)  # a socket's address is short
    requests = RequestQueue()
    with taking_requests(tmp_path / "control", requests):
        assert stat.S_IMODE((tmp_path / "control").stat().st_mode) == 0o600
        with socket.socket(socket.AF_UNIX) as caller:
            caller.connect("control")
            caller.sendall(line + b"\n")
            assert json.loads(caller.recv(9000))["step"] == "failed"
    assert (len(requests), list(tmp_path.iterdir())) == (0, [])
