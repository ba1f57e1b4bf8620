import logging
import os
import signal
import socket
from functools import partial

import pytest

from edge.core.errors import PalmgateError, Refusal
from edge.core.reasons import Advice
from edge.system.cores import is_door_running, usable_bytes, usable_cores
from edge.system.state_folder import StateFolder
from edge.system.workers import NICENESS, Workers
from tests.processes import is_running

pytestmark = pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")  # pytest-xdist has threads


def awkward(number):
    if number % 10 == 3:
        logging.getLogger("edge.test").warning("damage %d", number % 20)
    if number == 70:
        raise Refusal(Advice.GLARE, "seventy")
    return number * number


def identity(_):
    return os.getpid(), os.nice(0)


@pytest.mark.parametrize("processes", [0, 1, 3])
def test_results_come_in_order_up_to_the_first_error(processes):
    results = []
    with Workers(processes) as workers, pytest.raises(Refusal, match="seventy") as raised:
        results.extend(workers.map(awkward, range(500)))
    assert (results, raised.value.reason) == ([number * number for number in range(70)], Advice.GLARE)


def test_what_several_workers_log_is_said_once_and_in_its_turn(caplog):
    with Workers(3) as workers:
        said = [len(caplog.messages) for _ in workers.map(awkward, range(60))]
    assert (caplog.messages, said) == (["damage 3", "damage 13"], [0] * 3 + [1] * 10 + [2] * 47)


@pytest.mark.parametrize("processes", [0, 2])
def test_a_held_object_keeps_its_state(processes):
    with Workers(processes) as workers:
        lists = [workers.hold([number]) for number in range(4)]
        for each in lists:
            each.call(list.append, "more")()
        assert [each.call(list.copy)() for each in lists] == [[number, "more"] for number in range(4)]


def test_large_calls_and_results_do_not_block_each_other():
    with Workers(2) as workers:
        assert [*map(len, workers.map(bytes, [bytearray(3_000_000)] * 12))] == [3_000_000] * 12


def test_a_dead_worker_is_an_error_and_the_others_end():
    with Workers(2) as workers:
        pids = {pid for pid, _ in workers.map(identity, range(40))}
        with pytest.raises(PalmgateError, match="Killed"):
            list(workers.map(partial(os.kill, min(pids)), [signal.SIGKILL] * 40))
    assert not any(map(is_running, pids))


def test_a_few_files_get_no_worker_and_a_door_keeps_a_core(tmp_path):
    folder, cores = StateFolder(tmp_path), usable_cores()
    assert Workers.for_job(10, folder).processes == 0
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder.control_socket))
        listener.listen()
        with Workers.for_job(10_000, folder) as workers:
            assert 1 <= workers.processes <= max(cores - 1, 1)
            assert next(workers.map(identity, [None]))[1] == min(os.nice(0) + NICENESS, 19)
    assert not is_door_running(folder)  # though a killed daemon leaves its socket


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/a.slice/b\n",
            "sys/fs/cgroup/a.slice/b/cpu.max": "max 100000\n",
            "sys/fs/cgroup/a.slice/cpu.max": "80000 100000\n",
            "sys/fs/cgroup/a.slice/b/memory.max": "300000000\n",
        },
        {
            "proc/self/cgroup": "4:memory:/a\n1:cpu,cpuacct:/outside/the/container\n",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000\n",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/memory/a/memory.limit_in_bytes": "300000000\n",
        },
    ],
)
def test_control_groups_limit_cores_and_memory(tmp_path, files):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    write("proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable:     700000 kB\n")
    assert (usable_cores(tmp_path), usable_bytes(tmp_path)) == (len(os.sched_getaffinity(0)), 716_800_000)
    for name, text in files.items():
        write(name, text)
    assert (usable_cores(tmp_path), usable_bytes(tmp_path)) == (1, 300_000_000)
