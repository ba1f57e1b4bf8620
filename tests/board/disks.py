"""The guest's disks. What is slow to make is kept until whatever it was made from changes."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from tests.board import pictures, wheels

HERE = Path(__file__).parent
PROJECT = HERE.parents[1]
BUILD = Path(os.environ.get("PALMGATE_BOARD", PROJECT / "build/board")).resolve()
RELEASE = "99a82e1"


def keep(name, sources, make):
    """Call `make`, unless it was last called with these same sources: files and strings. Returns their digest."""
    parts = (source.read_bytes() if isinstance(source, Path) else source.encode() for source in sources)
    digest, stamp = hashlib.sha256(b"\0".join(parts)).hexdigest(), BUILD / f"{name}.made"
    with (BUILD / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # groups of tests may run side by side
        if not stamp.exists() or stamp.read_text() != digest:
            stamp.unlink(missing_ok=True)
            make()
            stamp.write_text(digest)
    return digest


def prepare():
    BUILD.mkdir(parents=True, exist_ok=True)
    root = keep("root", [HERE / "root.sh"], lambda: subprocess.run([HERE / "root.sh", BUILD], check=True))
    product = _product_files()
    sources = [*product, *sorted((HERE / "guest").glob("*.*")), HERE / "pictures.py", str(pictures.REAL.is_dir())]
    keep("srv", [root, *sources], lambda: _make_srv(product))


def _product_files():
    listing = "git ls-files --cached --others --exclude-standard -- :!tests :!docs :!Makefile"
    names = subprocess.check_output(listing.split(), cwd=PROJECT, text=True).splitlines()
    return [PROJECT / name for name in sorted(names) if (PROJECT / name).is_file()]


def _make_srv(product):
    """The guest's /srv: this working tree, the release to upgrade from, wheels, pictures and the guest's scripts."""
    srv = BUILD / "srv"
    for part in ("clone", "release", "pictures", "guest"):
        shutil.rmtree(srv / part, ignore_errors=True)
    for source in product:
        target = srv / "clone" / source.relative_to(PROJECT)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (srv / "release").mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=PROJECT)
    subprocess.run(["tar", "-xC", srv / "release"], input=archive, check=True)
    shutil.copytree(HERE / "guest", srv / "guest")
    pictures.prepare(srv / "pictures")
    wheels.prepare([srv / "clone", srv / "release"], BUILD)
    (BUILD / "srv.img").unlink(missing_ok=True)
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", srv, BUILD / "srv.img", "2G"], check=True)
