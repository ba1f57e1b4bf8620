"""Real processes, started as carelessly as they can be: no systemd, a umask of 0, and core dumps allowed."""

import base64
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from edge.sync.pairing import Pairing
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit
from tests.hands import HandFiles
from tests.hub.site import Site, kill
from tests.mosquitto import eventually
from tests.needs import missing
from tests.processes import PALMGATE, Process

NAME = "Zoë Quintanilla-Okonkwo"
CALLS = "socket,connect,bind,listen,sendto,sendmsg,sendmmsg,openat,?open,?creat,mkdirat,?mkdir"
CARELESS = ("sh", "-c", 'umask 0; ulimit -c "$(ulimit -Hc)"; exec "$@"', "sh")
ANOTHER_USER = """
import json, os, socket, sys
pid, *paths = sys.argv[1:]
os.setgroups([]); os.setgid(65534); os.setuid(65534)
def connect(path): socket.socket(socket.AF_UNIX).connect(path)
def read(path): os.open(path, os.O_RDONLY)
def write(path): os.open(path, os.O_WRONLY)
def displace(path): os.rename(path, path + ".aside")
def serve_beside(path): socket.socket(socket.AF_UNIX).bind(path + ".mine")
done = []
for path in [*paths, f"/proc/{pid}/mem"]:
    for act in (connect, read, write, displace, serve_beside):
        try: act(path)
        except OSError: continue
        done.append(f"{act.__name__} {os.path.basename(path)}")
print(json.dumps(done))
"""


class RecordedCamera(SimulatedCamera):
    def __init__(self):
        super().__init__()
        self.rows = []

    def read(self):
        frame = super().read()
        height, width = frame.pixels.shape[:2]
        self.rows.append(frame.pixels[height // 2, width // 2 :].tobytes())
        return frame


def spellings(secret):
    """24 bytes of it, as they would show in raw, hexadecimal, Python's or Base64 form."""
    part = secret[:24]
    in_base64 = (base64.b64encode(secret[start : start + 21]) for start in range(3))
    return [part, part.hex().encode(), repr(part)[2:-1].encode(), *in_base64]


def test_a_door_at_work_reaches_only_its_broker_and_bridge_and_leaks_nothing(tmp_path):
    strace, trace = shutil.which("strace") or missing("strace"), tmp_path / "trace"
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "HOME": str(scratch), "PYTHONDONTWRITEBYTECODE": "1"}
    with Site(tmp_path) as site:
        site.start_broker()
        hub, watcher = site.serve(), site.client("hub", "watcher-client.pem")
        site.pair("front")
        site.do("hub", "enroll", "ada", "--name", NAME, "--doors", "all", *HandFiles(tmp_path).samples(1))
        state, store, camera = site.state("front"), site.store("front"), RecordedCamera()
        site.enter_context(serving(state / "bridge.sock", camera))
        program = (*CARELESS, strace, "-D", "-f", "--seccomp-bpf", "-s", "4096", "-e", CALLS, "-o", trace, PALMGATE)
        daemon = Process(["run", "--state", state], tmp_path / "daemon", program, cwd=scratch, env=environment)
        site.callback(kill, daemon.popen)
        daemon.says("Ready")
        eventually(store.people.count, 60)
        for hand, outcome in ((1, "accept"), (3, "deny")):
            assert camera.present(Visit(SimulatedHand(hand), Modality.IMAGE, 4, hand_frames=2)).wait(60)
            eventually(lambda outcome=outcome: f"\t{outcome}\t" in daemon.out, 60)
        assert daemon.stop() == 0
        eventually(lambda: f"{daemon.popen.pid} +++ exited" in re.sub(" +", " ", trace.read_text()))

        calls = trace.read_text()
        assert set(re.findall(r"socket\((AF_\w+)", calls)) == {"AF_UNIX", "AF_INET"}
        addresses = set(re.findall(r"\{sa_family=AF_INET6?, ([^}]*)", calls))
        addresses.discard('sin_port=htons(0), sin_addr=inet_addr("0.0.0.0")')  # paho binds its own end to any port
        assert addresses == {f'sin_port=htons({site.port}), sin_addr=inet_addr("127.0.0.1")'}
        assert {Path(path).name for path in re.findall(r'sun_path=@?"([^"]*)', calls)} == {
            "bridge.sock",
            "control.sock",
            "door.sock",
        }
        assert calls.count(" listen(") == 1  # the control socket
        written = re.findall(r'(?:open|openat)\([^"\n]*"([^"]*)", [^)\n]*O_(?:WRONLY|RDWR|CREAT)', calls)
        assert state / "gallery.db" in map(Path, written)
        assert {path for path in written if Path(path).parent != state} <= {"/proc/self/coredump_filter", os.devnull}
        assert not list(scratch.iterdir())

        pairing, (palm,) = Pairing.find(StateFolder(state)), store.palms.of("ada")
        keys = [(state / "gallery.key").read_bytes(), pairing.keys.signing, pairing.keys.sealing]
        secrets = [*keys, NAME.encode(), palm.vector, *(sample[400:] for sample in palm.samples), *camera.rows]
        places = {path.name: path.read_bytes() for path in state.iterdir() if path.is_file()}
        key_files = places.pop("gallery.key") + places.pop("pairing.json")
        assert all(any(form in key_files for form in spellings(key)) for key in keys), "the search finds nothing"
        places |= {"logs": (daemon.out + daemon.err + hub.out + hub.err).encode()}
        places |= {"MQTT": b"".join(message.payload for message in watcher.inbox)}
        assert b'"ada"' in places["MQTT"]
        forms = [form for secret in secrets for form in spellings(secret)]
        assert [place for place, data in places.items() if any(form in data for form in forms)] == []


@pytest.mark.parametrize("command", [("run",), ("bridge", "--simulate", "image")], ids=lambda command: command[0])
def test_a_crash_leaves_no_core_dump(spawn, tmp_path, command):
    process = spawn(*command, program=(*CARELESS, PALMGATE), cwd=tmp_path)
    pid = process.says("Ready" if command == ("run",) else "Serving").popen.pid
    assert resource.prlimit(pid, resource.RLIMIT_CORE) == (0, 0)
    assert int(Path(f"/proc/{pid}/coredump_filter").read_text(), 16) == 0  # a piped dump ignores the limit
    process.popen.send_signal(signal.SIGABRT)
    assert process.popen.wait(60) == -signal.SIGABRT
    assert not list(tmp_path.rglob("core*"))


def test_another_user_can_neither_feed_frames_nor_read_the_state(spawn):
    if os.geteuid() != 0:
        missing("root, to act as another user")
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to others, which would prove nothing
        state = Path(name)
        (state / "config.toml").write_text("trust_system_clock = true\n")
        (state / "config.toml").chmod(0o644)
        state.chmod(0o755)
        bridge = spawn("bridge", "--simulate", "image", "--state", state, program=(*CARELESS, PALMGATE)).says("Serving")
        daemon = spawn("run", "--state", state, program=(*CARELESS, PALMGATE)).says("Ready")
        eventually(lambda: "deny" in daemon.out, 60)
        paths = list(state.iterdir())
        assert {"gallery.db", "gallery.key", "bridge.sock", "control.sock"} <= {path.name for path in paths}
        done = subprocess.check_output([sys.executable, "-c", ANOTHER_USER, str(daemon.popen.pid), *paths])
        assert (daemon.stop(), bridge.stop()) == (0, 0)
    assert json.loads(done) == ["read config.toml"]


@pytest.mark.parametrize("command", [("run",), ("bridge", "--simulate", "image")], ids=lambda command: command[0])
def test_a_folder_where_anyone_could_put_a_socket_is_refused(spawn, tmp_path, command):
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "config.toml").touch()
    (tmp_path / "state").chmod(0o777)
    process = spawn(*command)
    assert (process.status(), "chmod o-w" in process.err) == (2, True)
