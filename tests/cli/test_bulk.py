"""Jobs that are large enough for worker processes."""

import os
import signal
import subprocess
from functools import partial

import cv2
import numpy as np
import pytest

from edge.store.store import Store
from edge.system.cores import usable_cores
from edge.system.state_folder import StateFolder
from edge.system.workers import NICENESS
from tests.mosquitto import eventually
from tests.processes import PALMGATE, is_running
from tests.recognition import rois

pytestmark = pytest.mark.skipif(usable_cores() < 2, reason="workers need two cores")

PALMS = 22


def write_roi(path, palm, pose):
    """Made-up skin, which lies a little differently in each pose."""
    skin = rois.noise(2, (160, 160), palm)[4 * pose :, 3 * pose :][:128, :128]
    cv2.imwrite(str(path), np.clip(128 + 12 * skin + rois.noise(1, seed=1000 + pose), 0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def palms(tmp_path_factory):
    """A set, and a table of it with duplicates in one commit and across two, a bad file and samples that disagree."""
    folder = tmp_path_factory.mktemp("palms")
    manifest, table = ["path,palm,role", "absent.png,0,probe"], ["person,path"]
    for palm in range(PALMS):
        for pose, role in enumerate(["enrol", "enrol", "probe"]):
            write_roi(folder / f"{palm}_{pose}.png", palm, pose)
            manifest.append(f"{palm}_{pose}.png,{palm},{role}")
        table += [f"p{palm},{palm}_0.png", f"p{palm},{palm}_1.png"]
        table += {
            2: ["twin,2_2.png", "triplet,2_1.png", "nobody,absent.png"],
            5: ["mixed,20_0.png", "mixed,21_0.png", "p5,absent.png"],
            18: ["late,1_2.png"],
        }.get(palm, [])
    (folder / "manifest.csv").write_text("\n".join(manifest))
    (folder / "people.csv").write_text("\n".join(table))
    rows = [f"p{palm},{number},{palm}_{pose}.png" for number in range(40) for palm in range(PALMS) for pose in (0, 1)]
    (folder / "long.csv").write_text("\n".join(["person,palm,path", *rows]))
    return folder


def on_cores(count, *arguments):
    """The status, and all that it prints in the order of printing."""
    pin = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:count])
    command = [PALMGATE, *map(str, arguments)]
    done = subprocess.run(command, preexec_fn=pin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def test_two_cores_enrol_and_identify_as_one_does(palms, tmp_path):
    def job(cores):
        options = ["--roi", "--state", tmp_path / str(cores)]
        enrolled = on_cores(cores, "enroll", "--csv", palms / "people.csv", *options)
        found = on_cores(cores, "identify", *sorted(palms.glob("*_2.png")), palms / "absent.png", *options)
        assert sorted(path.name for path in options[-1].iterdir()) == ["gallery.db", "gallery.key"]
        with Store.open(StateFolder(options[-1])) as store:
            return enrolled, found, {person: store.palms.of(person) for person in store.people.ids()}

    (enrolled, found, stored) = job(2)
    assert (enrolled, found, stored) == job(1)
    assert (enrolled[0], found[0], found[1].count("\taccept\t"), len(stored)) == (1, 1, PALMS, PALMS)
    refused = [line for line in enrolled[1].splitlines() if "already_enrolled" in line]
    assert [(line.split()[3], line.split()[-1]) for line in refused] == [
        ("twin:", "(p2)"),
        ("triplet:", "(p2)"),
        ("late:", "(p1)"),
    ]


@pytest.mark.parametrize("method", ["cascade", "ldp-pnn"])
def test_two_cores_evaluate_as_one_does(palms, state, method):
    status, printed = on_cores(2, "evaluate", palms, "--method", method, "--state", state)
    assert (status, printed) == on_cores(1, "evaluate", palms, "--method", method, "--state", state)
    assert (status, printed.count("absent.png: bad_file")) == (1, 1)


@pytest.mark.parametrize(
    ("end", "status"),
    [
        (lambda parent, _: os.killpg(parent, signal.SIGINT), 130),
        (lambda parent, _: os.kill(parent, signal.SIGTERM), -signal.SIGTERM),
        (lambda parent, _: os.kill(parent, signal.SIGKILL), -signal.SIGKILL),
        (lambda _, worker: os.kill(worker, signal.SIGKILL), 2),
    ],
    ids=["ctrl-c", "terminated", "killed", "a worker killed"],
)
def test_however_a_job_ends_no_worker_stays_and_no_palm_is_half_enrolled(spawn, palms, state, end, status):
    job = spawn(
        "enroll", "--roi", "--csv", palms / "long.csv", env=os.environ | {"PYTHONUNBUFFERED": "1"}, process_group=0
    )
    eventually(lambda: "Enrolled" in job.out, 60)
    workers = job.children()
    assert len(workers) >= 2
    end(job.popen.pid, workers[0])
    assert job.status() == status
    eventually(lambda: not any(map(is_running, workers)), 10)
    with Store.open(StateFolder(state)) as store:
        counts = [store.palms.count_of(person) for person in store.people.ids()]
        assert store.database.is_sound()
    assert min(counts) > 0
    assert job.out.count("Enrolled") <= sum(counts) < 40 * PALMS


def test_a_closed_pipe_ends_the_workers_quietly(palms, state):
    reader, writer = os.pipe()
    os.close(reader)
    files = [palms / "0_0.png"] * 2000
    Store.open(StateFolder(state)).close()
    done = subprocess.run(
        [PALMGATE, "identify", "--roi", "--state", state, *files], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")  # stderr ends only once no worker holds it


def test_beside_a_daemon_the_workers_leave_a_core_and_give_way(spawn, palms):
    daemon = spawn("run").says("Ready")
    job = spawn("enroll", "--roi", "--csv", palms / "long.csv", env=os.environ | {"PYTHONUNBUFFERED": "1"})
    eventually(lambda: "Enrolled" in job.out, 120)
    niceness = [os.getpriority(os.PRIO_PROCESS, pid) for pid in job.children()]
    assert 1 <= len(niceness) < usable_cores()
    assert set(niceness) == {min(os.nice(0) + NICENESS, 19)}
    assert daemon.stop() == 0
