"""The guest's wheels. They are unzipped and compiled here, since that takes the emulated pip many minutes."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

EXTRAS = ("gpio", "hub", "osdp", "selftest")
PLATFORMS = [f"manylinux_2_{minor}_x86_64" for minor in range(17, 42)] + ["manylinux2014_x86_64"]


def requirements(clone):
    settings = tomllib.loads((clone / "pyproject.toml").read_text())
    extras = [name for extra in EXTRAS for name in settings["project"]["optional-dependencies"].get(extra, [])]
    return [*settings["build-system"]["requires"], *settings["project"]["dependencies"], *extras]


def prepare(clones, build):
    """Fill `build`/srv/wheels with what each of the clones needs."""
    downloads, wheels = build / "downloads", build / "srv/wheels"
    wheels.mkdir(exist_ok=True)
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--python-version=3.13"]
    download += [f"--dest={downloads}", *(f"--platform={platform}" for platform in PLATFORMS)]
    for needed in {tuple(requirements(clone)) for clone in clones}:
        subprocess.run([*download, *needed], check=True)
    for wheel in downloads.iterdir():
        if not (wheels / wheel.name).exists():
            _add_bytecode(wheel, build / "root").rename(wheels / wheel.name)


def _add_bytecode(wheel, root):
    folder = root / "tmp/wheel"
    shutil.rmtree(folder, ignore_errors=True)
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(root / "tmp/wheel.zip", "w") as target:
        source.extractall(folder)
        compileall = "python3 -m compileall -qq -x /tests/ --invalidation-mode unchecked-hash /tmp/wheel"
        subprocess.run(["chroot", root, *compileall.split()], check=True)
        for path in sorted(folder.rglob("*")):
            target.write(path, path.relative_to(folder))
    return root / "tmp/wheel.zip"
