"""Real `palmgate` processes: how soon they answer, their memory, and what they use when nobody is there."""

import os
import resource
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
import tomlkit

from edge.core.config import MqttSettings
from edge.core.errors import PalmgateError
from edge.diagnostics.bench import camera_program
from edge.diagnostics.bench.galleries import Site
from edge.diagnostics.bench.plan import LARGE_PALMS, USUAL_PALMS, Group
from edge.diagnostics.bench.population import in_clutter
from edge.diagnostics.bench.rows import Row
from edge.diagnostics.bench.stopwatch import clock_ms, sample
from edge.diagnostics.bench.sync_site import cpu_seconds
from edge.diagnostics.bench.timed_door import PATIENCE_SECONDS, forgetting, new_config
from firmware_bridge.cameras.freeze import RECENT_FRAMES
from firmware_bridge.frame import Frame, Modality
from firmware_bridge.simulator.hand import DEPTH_UNIT_MM, FOCAL_LENGTH, empty_scene

START_MS, COMMAND_MS, IDLE_PERCENT = 2000, 400, 5
MEMORY_MB = {USUAL_PALMS: 200, LARGE_PALMS: 400}
REPEATS_A_PROCESS = 20
SETTLING_SECONDS = 2.0
IDLE_SECONDS_A_REPEAT = 0.12  # so the usual run spans a health report

_PALMGATE = (sys.executable, "-P", "-c", "from edge.cli.main import main; main()")
_FORMATS: dict[Modality, dict[str, object]] = {
    Modality.IMAGE: {"format": "grey"},
    Modality.DEPTH: {"format": "z16", "depth_unit": DEPTH_UNIT_MM, "focal_length": FOCAL_LENGTH},
}


def commands(site: Site, repeats: int) -> Iterator[Row]:
    works: dict[str, Sequence[object]] = {
        "`palmgate --help`": ["--help"],
        f"`palmgate list`, {site}": ["list", "--state", site.folder.path],
    }
    for work, arguments in works.items():
        yield sample(command_ms, [arguments], _few(repeats)).row(Group.COMMANDS, work, COMMAND_MS)


def daemon(site: Site, mqtt: MqttSettings | None, repeats: int) -> Iterator[Row]:
    with _configured(site, mqtt), ExitStack() as stack:

        def start(_: None) -> float:
            stack.close()
            return clock_ms(lambda: stack.enter_context(_daemon(site)))

        timing = sample(start, [None], _few(repeats))
    yield timing.row(Group.DAEMON, f"Daemon start to ready, {site}", START_MS if site.palms == USUAL_PALMS else None)
    with _door(site, mqtt) as (process, _):
        status = Path(f"/proc/{process}/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    yield Row(Group.DAEMON, f"Daemon's peak memory, {site}", peak, "MB", MEMORY_MB.get(site.palms))


def idle(site: Site, mqtt: MqttSettings | None, repeats: int) -> Iterator[Row]:
    with _door(site, mqtt) as pids:
        _load_film(site, [empty_scene(site.cast.modality, seed) for seed in range(2 * RECENT_FRAMES)])
        time.sleep(SETTLING_SECONDS)
        files, used, began = _files(site), [cpu_seconds(pid) for pid in pids], time.monotonic()
        timing = sample(lambda seconds: clock_ms(lambda: time.sleep(seconds)), [IDLE_SECONDS_A_REPEAT], repeats)
        seconds = time.monotonic() - began
        shares = [100 * (cpu_seconds(pid) - before) / seconds for pid, before in zip(pids, used, strict=True)]
        written = sorted({name for name, *_ in files ^ _files(site)})
    scene = f"Empty {site.cast.modality} scene at {camera_program.FRAME_RATE} frames a second"
    note = "daemon {:.1f}%, bridge {:.1f}%".format(*shares)
    yield Row(Group.IDLE, f"{scene}: share of a core", sum(shares), "%", IDLE_PERCENT, timing.reference_ms, note)
    yield Row(Group.IDLE, f"{scene}: files written", len(written), "files", 0, note=", ".join(written))


@contextmanager
def _door(site: Site, mqtt: MqttSettings | None) -> Iterator[tuple[int, int]]:
    """The pids of a daemon and its bridge, once they have let a member in, and loaded every model to do so."""
    _load_film(site, [in_clutter(visit.frame) for visit in site.cast.visits])
    with _configured(site, mqtt), _running("bridge", site) as bridge, _daemon(site) as process:
        assert process.stdout is not None
        while select.select([process.stdout], [], [], PATIENCE_SECONDS)[0] and (line := process.stdout.readline()):
            if b"\taccept\t" in line:
                yield process.pid, bridge.pid
                return
        raise PalmgateError("the benchmark's daemon let no member in")


@contextmanager
def _configured(site: Site, mqtt: MqttSettings | None) -> Iterator[None]:
    config, frame = new_config(mqtt), site.cast.visits[0].frame
    command = [sys.executable, "-I", camera_program.__file__, str(_film(site)), str(frame.pixels.nbytes)]
    link = msgspec.to_builtins(config.mqtt, enc_hook=lambda path: str(path.absolute()))
    tables = {
        "terminal": config.terminal,
        "mqtt": {key: value for key, value in link.items() if value is not None},
        "camera": {"source": "command", "command": command, **_FORMATS[frame.modality]},
    }
    site.folder.config.write_text(tomlkit.dumps(tables))
    with forgetting(config):
        yield


@contextmanager
def _daemon(site: Site) -> Iterator["subprocess.Popen[bytes]"]:
    """From when it says that it is ready, as it would to systemd."""
    name = f"palmgate-bench-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        with _running("run", site, NOTIFY_SOCKET=f"@{name}") as process:
            if not select.select([manager], [], [], PATIENCE_SECONDS)[0]:
                raise PalmgateError("the benchmark's daemon did not start")
            yield process


@contextmanager
def _running(command: str, site: Site, **variables: str) -> Iterator["subprocess.Popen[bytes]"]:
    arguments = [*_PALMGATE, command, "--state", str(site.folder.path)]
    with subprocess.Popen(
        arguments, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | variables
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def command_ms(arguments: Sequence[object]) -> float:
    """Of processor time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run([*_PALMGATE, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if result.returncode:
        raise PalmgateError(f"`palmgate {arguments[0]}` failed: {result.stderr.decode(errors='replace')}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def _load_film(site: Site, frames: Sequence[Frame]) -> None:
    draft = _film(site).with_suffix(".new")
    draft.write_bytes(b"".join(frame.pixels.tobytes() for frame in frames))
    draft.replace(_film(site))


def _film(site: Site) -> Path:
    return site.folder.path.with_suffix(".film")


def _files(site: Site) -> set[tuple[str, int, int]]:
    return {(path.name, path.stat().st_mtime_ns, path.stat().st_size) for path in site.folder.path.iterdir()}


def _few(repeats: int) -> int:
    return max(repeats // REPEATS_A_PROCESS, 1)
