import os
import pty
import subprocess
import sys

import pytest

from edge.core.person import Person
from edge.store.store import Store
from edge.system.state_folder import StateFolder

MAIN = "from edge.cli.main import main; main()"


def process(*arguments, at_exit="None", **streams):
    """The command in a process of its own, which evaluates `at_exit` as it ends."""
    script = f"import atexit, sys; atexit.register(lambda: {at_exit}); {MAIN}"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.run([sys.executable, "-c", script, *map(str, arguments)], text=True, check=False, **streams)


@pytest.fixture
def one_person(state):
    with Store.open(StateFolder(state)) as store:
        store.people.put(Person("a"))


@pytest.mark.usefixtures("one_person")
def test_help_and_list_load_nothing_heavy(state):
    heavy = "print('loaded', sorted({'cv2', 'onnxruntime', 'numpy'} & set(sys.modules)))"
    for arguments in (["--help"], ["list", "--state", state]):
        done = process(*arguments, at_exit=heavy)
        assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "loaded []")


def test_opencv_uses_one_thread(hands, state):
    done = process("identify", "--state", state, hands.probe(0), at_exit="print(sys.modules['cv2'].getNumThreads())")
    assert done.stdout.splitlines()[-1] == "1"


@pytest.mark.usefixtures("one_person")
def test_a_closed_pipe_is_quiet(state):
    reader, writer = os.pipe()
    os.close(reader)
    done = process("list", "--state", state, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


def test_a_file_that_cannot_be_written_is_named(hands, tmp_path):
    done = process("inspect", hands.probe(0), "--out", tmp_path / "absent" / "out.png")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "absent/out.png" in done.stderr


def test_a_terminal_gets_a_bar_and_the_results_stay_on_stdout(hands, state):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    done = process("enroll", "[/b]", hands.probe(0), "--state", state, stderr=terminal, env=environment)
    os.close(terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    assert (done.returncode, done.stdout) == (0, "Enrolled [/b] with 1 sample.\n")
    assert b"Enrolling" in shown


@pytest.mark.parametrize(
    "arguments", [["enroll", "a", "f"], ["identify", "f"], ["list"], ["remove", "a"], ["events"], ["inspect", "f"]]
)
def test_a_mistake_in_the_config_stops_every_command(palmgate, tmp_path, state, arguments):
    (tmp_path / "palmgate.toml").write_text("false_acept_rate = 1e-6")
    result = palmgate(*arguments, "--config", tmp_path / "palmgate.toml")
    assert (result.status, result.out, state.exists()) == (2, "", False)
    assert "false_acept_rate" in result.err


def test_the_default_state_folder_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    assert StateFolder.at(None).path == tmp_path / ".local/state/palmgate"
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert StateFolder.at(None).path == tmp_path / "palmgate"
