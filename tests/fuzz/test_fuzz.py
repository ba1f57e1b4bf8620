import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz import run

REACHED = {  # the inputs to try, and what must become of some of them for the run to mean anything
    "bridge": (1500, {"refused", "read", "no palm"}),
    "terminal": (400, {"envelope refused", "contents refused", "read"}),
    "hub": (400, {"envelope refused", "contents refused", "read"}),
    "pairing": (300, {"refused", "the same identity"}),
    "backup": (300, {"refused", "restored"}),
    "templates": (120, {"refused", "matches its owner", "matches nobody"}),
}


def python(*arguments):
    root = Path(__file__).parents[2]
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=root, capture_output=True, text=True)


@pytest.mark.parametrize("target", run.TARGETS)
def test_no_input_crashes_hangs_or_is_wrongly_accepted(target):
    inputs, outcomes = REACHED[target]
    ended = python("-m", "tests.fuzz.run", target, "--inputs", inputs)
    assert ended.returncode == 0, ended.stderr
    result = json.loads(ended.stdout)
    assert result["inputs"] == inputs
    assert outcomes <= result["outcomes"].keys()


def test_the_harness_notices_a_crash_a_hang_and_a_grab_for_memory():
    ended = python(
        "-c",
        """import itertools, types
from tests.fuzz import run
run.HANG_SECONDS = 0.1
run.cap_memory()
faults = iter([
    lambda: "fine",
    lambda: 1 / 0,
    lambda: any(False for _ in itertools.count()),
    lambda: bytearray(run.MEMORY_BYTES),
])
print(run.fuzz(types.SimpleNamespace(feed=lambda _: next(faults)()), range(4), 60)["findings"])""",
    )
    assert ended.stdout == "[1, 2, 3]\n"
