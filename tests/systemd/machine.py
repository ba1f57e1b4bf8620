"""This machine as seen from a private mount namespace, where whatever the installer writes lands in RAM."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy

from tests.needs import missing

PROJECT = Path(__file__).parents[2]
SYSTEM_PYTHON = Path(f"/usr/bin/python3.{sys.version_info.minor}")

# The installer's Python borrows this environment's libraries and pip, so that nothing is downloaded.
# systemctl only notes its calls, apart from the two that need no running systemd. sync notes what it found.
_SET_UP = r"""
set -eu
mount -t tmpfs tmpfs "$1"
for folder in /etc /opt /usr/local /var; do
    mkdir -p "$1/upper$folder" "$1/work$folder"
    mount -t overlay overlay -o "lowerdir=$folder,upperdir=$1/upper$folder,workdir=$1/work$folder" $folder
done
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/libraries /run/fakes /run/systemd/system
mount --bind "$2" /run/libraries
cat > /run/fakes/python <<END
#!/bin/sh
set -e
$3 "\$@" --without-pip
echo /run/libraries > "\$3/lib/${3##*/}/site-packages/borrowed.pth"
printf '#!/bin/sh\nexec %s/bin/python -m pip "\$@"\n' "\$3" > "\$3/bin/pip"
chmod +x "\$3/bin/pip"
END
cat > /run/fakes/systemctl <<'END'
#!/bin/sh
echo "$*" >> /run/systemctl.log
case "$*" in *enable*|*disable*) exec /bin/systemctl --root=/ "$@"; esac
END
cat > /run/fakes/sync <<'END'
#!/bin/sh
find /etc /usr/local/bin /var/lib -path '*palmgate*' > /run/synced
exec /bin/sync "$@"
END
printf '#!/bin/sh\n' > /run/fakes/udevadm
chmod +x /run/fakes/*
echo ready
read -r _
"""
_ENVIRONMENT = {
    "PATH": "/run/fakes:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "PYTHON": "/run/fakes/python",
    "HOME": "/run/home",
    "LANG": "C.UTF-8",
} | dict.fromkeys(("PIP_NO_DEPS", "PIP_NO_INDEX", "PIP_IGNORE_INSTALLED"), "1")


class Machine:
    def __init__(self, folder):
        if os.geteuid() != 0 or not (shutil.which("systemd-analyze") and SYSTEM_PYTHON.exists()):
            missing(f"root, systemd and {SYSTEM_PYTHON}")
        arguments = [folder, Path(numpy.__file__).parents[1], SYSTEM_PYTHON]
        command = ["unshare", "--mount", "--propagation", "private", "sh", "-c", _SET_UP, "sh", *arguments]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._services = []
        if self._holder.stdout.readline() != "ready\n":
            missing("a mount namespace with overlays")

    def close(self):
        self.stop_services()
        self._holder.communicate("\n")

    def path(self, name):
        return Path(f"/proc/{self._holder.pid}/root{name}")

    def run(self, *command, user="root", status=0):
        ended = subprocess.run(self._inside(command, user), env=_ENVIRONMENT, capture_output=True, text=True)
        assert ended.returncode == status, ended.stdout + ended.stderr
        assert "Traceback" not in ended.stderr
        return ended.stdout + ended.stderr

    def install(self, *options, status=0):
        return self.run(PROJECT / "systemd/install.sh", *options, status=status)

    def start(self, unit, notify=None, **options):
        """Do as systemd would with the unit's user, folders, credentials and commands. The sandbox is not applied."""
        template, _, instance = unit.partition("@")
        text = self.path(f"/etc/systemd/system/{template}{'@' if instance else ''}.service").read_text()
        credentials = f"/run/credentials/{unit}"
        for old, new in {"\\\n": "", "%i": instance, "%d": credentials, "%%": "%", "$$": "$"}.items():
            text = text.replace(old, new)
        keys = dict(line.split("=", 1) for line in text.splitlines() if "=" in line and not line.startswith("#"))
        user = keys["User"]
        owned = ("-o", user, "-g", user)
        if "RuntimeDirectory" in keys:
            self.run("install", "-d", *owned, "-m", keys["RuntimeDirectoryMode"], f"/run/{keys['RuntimeDirectory']}")
        if "LoadCredential" in keys:
            name, source = keys["LoadCredential"].split(":")
            self.run("install", "-D", *owned, "-m", "400", source, f"{credentials}/{name}")
        environment = _ENVIRONMENT | (notify.environment if notify else {})
        command, umask = shlex.split(keys["ExecStart"]), int(keys["UMask"], 8)
        return self.background(*command, user=user, env=environment, umask=umask, **options)

    def background(self, *command, user="root", env=_ENVIRONMENT, **options):
        self._services.append(subprocess.Popen(self._inside(command, user), env=env, **options))
        return self._services[-1]

    def stop_services(self):
        while self._services:
            service = self._services.pop()
            service.terminate()
            service.wait(60)

    def _inside(self, command, user):
        group = "nogroup" if user == "nobody" else user
        become = ["setpriv", "--reuid", user, "--regid", group, "--init-groups"]
        return ["nsenter", "--target", str(self._holder.pid), "--mount", *become, *map(str, command)]
