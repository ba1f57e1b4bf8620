"""A guest in qemu-system, with no network. It is driven through QEMU's monitor and its guest agent."""

import base64
import json
import socket
import subprocess
import tempfile
import time
from pathlib import Path

DISKS = ("root", "var")
PATIENCE_SECONDS = 300

# The guest's clock counts its instructions, at one a nanosecond. So a busy host trips none of the guest's timeouts.
QEMU = (
    "qemu-system-x86_64 -accel tcg -icount shift=0 -rtc clock=vm -machine q35 -cpu Nehalem -m 1024"
    " -nodefaults -display none -no-reboot -device virtio-rng -device virtio-serial"
    " -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0"
)
KERNEL_OPTIONS = "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests nokaslr"
KERNEL_OPTIONS += " systemd.journald.forward_to_console=1"


def eventually(fact, what, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (found := fact()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


class Channel:
    """One JSON object a line, as the monitor and the agent both speak."""

    def __init__(self, path):
        connection = socket.socket(socket.AF_UNIX)
        eventually(lambda: connection.connect_ex(str(path)) == 0, "qemu to start", 30)
        connection.settimeout(PATIENCE_SECONDS)
        self._stream = connection.makefile("rw")
        connection.close()

    def ask(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._stream, flush=True)
        for answer in map(json.loads, self._stream):
            assert "error" not in answer, answer
            if "return" in answer:
                return answer["return"]
        raise ConnectionError("the guest is off")


class Machine:
    """Keeps its disks in `folder`, as changes to those in `origin`. It goes on from where `origin` was saved."""

    def __init__(self, folder, origin, build):
        self.folder, self._build = folder, build
        folder.mkdir(parents=True, exist_ok=True)
        for disk in DISKS:
            base, kind = origin / f"{disk}.img", "raw" if origin == build else "qcow2"
            create = ["qemu-img", "create", "-q", "-f", "qcow2", "-F", kind, "-b", base, folder / f"{disk}.img"]
            subprocess.run(create, check=True)
        self.power_on(origin / "memory" if origin != build else None)

    def power_on(self, memory=None):
        with tempfile.TemporaryDirectory() as sockets:
            options = [*QEMU.split(), "-append", KERNEL_OPTIONS, "-S"]
            options += ["-kernel", self._build / "vmlinuz", "-initrd", self._build / "initrd.img"]
            for disk in DISKS:
                options += ["-drive", f"if=virtio,format=qcow2,file={disk}.img"]
            options += ["-drive", f"if=virtio,format=raw,readonly=on,file={self._build}/srv.img"]
            for port in ("console", "wire"):
                options += ["-chardev", f"file,id={port},path={port}.log,append=on", "-serial", f"chardev:{port}"]
            options += ["-chardev", f"socket,id=agent,path={sockets}/agent,server=on,wait=off"]
            options += ["-qmp", f"unix:{sockets}/monitor,server=on,wait=off"]
            options += ["-incoming", f"exec:cat '{memory}'"] if memory else []
            self._qemu = subprocess.Popen(options, cwd=self.folder, stdin=subprocess.DEVNULL)
            try:
                self._monitor, self._agent = Channel(f"{sockets}/monitor"), Channel(f"{sockets}/agent")
                self._monitor.ask("qmp_capabilities")
                eventually(lambda: self._monitor.ask("query-status")["status"] != "inmigrate", "the memory to load")
                self._monitor.ask("cont")
                self._agent.ask("guest-ping")
            except BaseException:
                self.cut_power()
                raise

    def cut_power(self):
        """Whatever the guest has not yet written to a disk is lost."""
        self._qemu.kill()
        self._qemu.wait()

    def save(self):
        """Stop, so that other machines can take this one's folder as their origin."""
        self._monitor.ask("stop")
        self._monitor.ask("migrate-set-parameters", **{"max-bandwidth": 2**40})
        self._monitor.ask("migrate", uri="exec:cat >memory")
        eventually(lambda: self._monitor.ask("query-migrate")["status"] == "completed", "the memory to be saved")
        self._monitor.ask("quit")
        self._qemu.wait()

    def start(self, script):
        """Start a shell script as root. The answer is a function that gives its status and output once it has ended."""
        pid = self._agent.ask(
            "guest-exec", path="/bin/sh", arg=["-ec", f"exec 2>&1\n{script}"], **{"capture-output": True}
        )

        began = time.monotonic()

        def ended():
            end = self._agent.ask("guest-exec-status", **pid)
            if end["exited"]:
                return end.get("exitcode"), base64.b64decode(end.get("out-data", "")).decode(errors="replace")
            time.sleep(min(1, (time.monotonic() - began) / 5))  # each question costs the guest time
            return None

        return ended

    def attempt(self, script):
        return eventually(self.start(script), script, 3 * PATIENCE_SECONDS)

    def run(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"{script}\n{output}"
        return output.strip()

    def write(self, path, text):
        self.run(f"echo {base64.b64encode(text.encode()).decode()} | base64 -d >{path}")

    @property
    def wire(self):
        """All that the guest has written to /dev/ttyS1."""
        return Path(self.folder, "wire.log").read_text(errors="replace")
