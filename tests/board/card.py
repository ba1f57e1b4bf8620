"""Reads the guest's state folder on the host, as a power cut left it."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

from tests.processes import PALMGATE


class Card:
    def __init__(self, folder):
        image, self.state = folder / "var.raw", folder / "palmgate"
        subprocess.run(["qemu-img", "convert", folder / "var.img", image], check=True)
        replay = subprocess.run(["e2fsck", "-p", "-E", "journal_only", image], capture_output=True)
        assert replay.returncode in (0, 1), replay
        subprocess.run(["debugfs", "-R", f'rdump /lib/palmgate "{folder}"', image], check=True, capture_output=True)
        image.unlink()
        for path in (self.state, *self.state.rglob("*")):
            shutil.chown(path, "root", "root")

    def rows(self, *command):
        done = subprocess.run([PALMGATE, *command, "--json", "--state", self.state], capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def is_sound(self):
        with closing(sqlite3.connect(self.state / "gallery.db")) as store:
            return store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
