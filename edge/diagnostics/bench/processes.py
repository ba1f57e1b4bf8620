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
from edge.demo.subscriber import PATIENCE_SECONDS
from edge.diagnostics.bench import camera_program
from edge.diagnostics.bench.galleries import FilledGallery
from edge.diagnostics.bench.plan import LARGE_PALMS, USUAL_PALMS, Group
from edge.diagnostics.bench.population import in_clutter
from edge.diagnostics.bench.rows import BenchRow
from edge.diagnostics.bench.stopwatch import clock_ms, sample
from edge.diagnostics.bench.timed_door import passing_terminal
from firmware_bridge.cameras.freeze import RECENT_FRAMES
from firmware_bridge.frame import Frame, Modality
from firmware_bridge.simulator.hand import DEPTH_UNIT_MM, FOCAL_LENGTH, empty_scene

START_MS, COMMAND_MS, IDLE_PERCENT = 2000, 400, 5
MEMORY_MB = {USUAL_PALMS: 120, LARGE_PALMS: 400}
REPEATS_A_PROCESS = 20
SETTLING_SECONDS = 2.0
IDLE_SECONDS_A_REPEAT = 0.12  # so the usual run spans a health report

PALMGATE = (sys.executable, "-P", "-c", "from edge.cli.main import main; main()")
_FORMATS: dict[Modality, dict[str, object]] = {
    Modality.IMAGE: {"format": "grey"},
    Modality.DEPTH: {"format": "z16", "depth_unit": DEPTH_UNIT_MM, "focal_length": FOCAL_LENGTH},
}


def commands(filled: FilledGallery, repeats: int) -> Iterator[BenchRow]:
    works: dict[str, Sequence[object]] = {
        "`palmgate --help`": ["--help"],
        f"`palmgate list`, {filled}": ["list", "--state", filled.folder.path],
    }
    for work, arguments in works.items():
        yield sample(command_ms, [arguments], few(repeats)).row(Group.COMMANDS, work, COMMAND_MS)


def daemon(filled: FilledGallery, mqtt: MqttSettings | None, repeats: int) -> Iterator[BenchRow]:
    with _configured(filled, mqtt), ExitStack() as stack:

        def start(_: None) -> float:
            stack.close()
            return clock_ms(lambda: stack.enter_context(_daemon(filled)))

        timing = sample(start, [None], few(repeats))
    yield timing.row(
        Group.DAEMON, f"Daemon start to ready, {filled}", START_MS if filled.palms == USUAL_PALMS else None
    )
    with _door(filled, mqtt) as (process, _):
        status = Path(f"/proc/{process}/status").read_text()
    peak, code = (int(status.partition(field)[2].split()[0]) * 1024 / 1e6 for field in ("VmHWM:", "RssFile:"))
    note = f"{code:.0f} MB of it is libraries' files, which the kernel can share or drop"
    yield BenchRow(Group.DAEMON, f"Daemon's peak memory, {filled}", peak, "MB", MEMORY_MB.get(filled.palms), note=note)


def idle(filled: FilledGallery, mqtt: MqttSettings | None, repeats: int) -> Iterator[BenchRow]:
    with _door(filled, mqtt) as pids:
        _show_frames(filled, [empty_scene(filled.population.modality, seed) for seed in range(2 * RECENT_FRAMES)])
        time.sleep(SETTLING_SECONDS)
        files, used, began = _files(filled), [cpu_seconds(pid) for pid in pids], time.monotonic()
        timing = sample(lambda seconds: clock_ms(lambda: time.sleep(seconds)), [IDLE_SECONDS_A_REPEAT], repeats)
        seconds = time.monotonic() - began
        shares = [100 * (cpu_seconds(pid) - before) / seconds for pid, before in zip(pids, used, strict=True)]
        written = sorted({name for name, *_ in files ^ _files(filled)})
    scene = f"Empty {filled.population.modality} scene at {camera_program.FRAME_RATE} frames a second"
    note = "daemon {:.1f}%, bridge {:.1f}%".format(*shares)
    yield BenchRow(Group.IDLE, f"{scene}: share of a core", sum(shares), "%", IDLE_PERCENT, timing.reference_ms, note)
    yield BenchRow(Group.IDLE, f"{scene}: files written", len(written), "files", 0, note=", ".join(written))


@contextmanager
def _door(filled: FilledGallery, mqtt: MqttSettings | None) -> Iterator[tuple[int, int]]:
    """The pids of a daemon and its bridge, once they have let a member in, and loaded every model to do so."""
    _show_frames(filled, [in_clutter(attempt.frame) for attempt in filled.population.attempts])
    bridging = running(*PALMGATE, "bridge", "--state", filled.folder.path)
    with _configured(filled, mqtt), bridging as bridge, _daemon(filled) as process:
        assert process.stdout is not None
        while select.select([process.stdout], [], [], PATIENCE_SECONDS)[0] and (line := process.stdout.readline()):
            if b"\taccept\t" in line:
                yield process.pid, bridge.pid
                return
        raise PalmgateError("the benchmark's daemon let no member in")


@contextmanager
def _configured(filled: FilledGallery, mqtt: MqttSettings | None) -> Iterator[None]:
    frame = filled.population.attempts[0].frame
    command = [sys.executable, "-I", camera_program.__file__, str(_frame_file(filled)), str(frame.pixels.nbytes)]
    with passing_terminal(mqtt) as config:
        link = msgspec.to_builtins(config.mqtt, enc_hook=lambda path: str(path.absolute()))
        tables = {
            "terminal": config.terminal,
            "hand_check": "none",  # the camera's program plays plain pictures
            "mqtt": {key: value for key, value in link.items() if value is not None},
            "camera": {"source": "command", "command": command, **_FORMATS[frame.modality]},
        }
        filled.folder.config.write_text(tomlkit.dumps(tables))
        yield


@contextmanager
def _daemon(filled: FilledGallery) -> Iterator["subprocess.Popen[bytes]"]:
    """From when it says that it is ready, as it would to systemd."""
    name = f"palmgate-bench-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        with running(
            *PALMGATE, "run", "--state", filled.folder.path, stdout=subprocess.PIPE, NOTIFY_SOCKET=f"@{name}"
        ) as process:
            if not select.select([manager], [], [], PATIENCE_SECONDS)[0]:
                raise PalmgateError("the benchmark's daemon did not start")
            yield process


@contextmanager
def running(
    *command: object, stdout: int = subprocess.DEVNULL, **variables: str
) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(
        list(map(str, command)), bufsize=0, stdout=stdout, stderr=subprocess.DEVNULL, env=os.environ | variables
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def command_ms(arguments: Sequence[object], cores: int | None = None) -> float:
    """Of processor time, on at most so many cores. A denial is no failure."""
    before, allowed = resource.getrusage(resource.RUSAGE_CHILDREN), os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])  # of this thread, which the command inherits
    try:
        result = subprocess.run([*PALMGATE, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    finally:
        os.sched_setaffinity(0, allowed)
    if result.returncode and (result.stderr or arguments[0] != "identify"):
        raise PalmgateError(f"`palmgate {arguments[0]}` failed: {result.stderr.decode(errors='replace')}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def _show_frames(filled: FilledGallery, frames: Sequence[Frame]) -> None:
    draft = _frame_file(filled).with_suffix(".new")
    draft.write_bytes(b"".join(frame.pixels.tobytes() for frame in frames))
    draft.replace(_frame_file(filled))


def _frame_file(filled: FilledGallery) -> Path:
    return filled.folder.path.with_suffix(".frames")


def _files(filled: FilledGallery) -> set[tuple[str, int, int]]:
    return {(path.name, path.stat().st_mtime_ns, path.stat().st_size) for path in filled.folder.path.iterdir()}


def few(repeats: int) -> int:
    return max(repeats // REPEATS_A_PROCESS, 1)
