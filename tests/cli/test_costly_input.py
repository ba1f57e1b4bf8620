"""Inputs that are small on disk and would be huge in memory are done or refused within a small board's means."""

import io
import subprocess
import sys

import pytest
from PIL import Image

from edge.core import limits
from tests.firmware_bridge.test_files import png
from tests.processes import PALMGATE

MOST_KB = 400_000
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def progressive_jpeg(side):
    Image.new("L", (side, side)).save(file := io.BytesIO(), "JPEG", progressive=True)
    return file.getvalue()


INPUTS = {
    "dotted key": (lambda: "a." * 31_000 + "a=1", ["list", "--config"], "nested too deeply"),
    "deep colour": (lambda: png(8000, 8000, 16, 6), ["inspect"], "too large"),
    "progressive": (lambda: progressive_jpeg(8000), ["inspect"], "too large"),
    "many ids": (
        lambda: "person\n" + "".join(f"p{n:x}\n" for n in range(2_000_000)),
        ["rules", "--csv"],
        "split the table",
    ),
    "many commas": (lambda: "person,name\na" + "," * 60_000_000, ["rules", "--csv"], "split the table"),
    "bad cells": (
        lambda: "person,card,suspended,card_alone\n" + "".join(f"p{n},x,x,x\n" for n in range(390_000)),
        ["rules", "--csv"],
        "bad cells. The first is in",
    ),
    "marks": (lambda: "person,name\na,a" + "\u0301\u0316" * 60_000, ["rules", "--csv"], "combining marks"),
}


@pytest.mark.parametrize("name", INPUTS)
def test_it_is_refused_before_the_costly_step(state, tmp_path, name):
    make, arguments, cause = INPUTS[name]
    content, path = make(), tmp_path / "input"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    del content
    measured = [sys.executable, "-c", MEASURE, PALMGATE, *arguments, path, "--state", state]
    done = subprocess.run(measured, capture_output=True, text=True, check=False)
    *said, peak_kb = done.stdout.splitlines()
    assert cause in done.stderr + "".join(said)
    assert int(peak_kb) < MOST_KB


def test_a_conflict_in_every_row_of_one_person_is_reported_a_few_times(palmgate, tmp_path):
    (tmp_path / "table.csv").write_text("person,card\n" + "a,\n" * 5000 + "".join(f"a,{n}\n" for n in range(5000)))
    result = palmgate("rules", "--csv", tmp_path / "table.csv")
    assert (result.status, result.err.count("an earlier row gives")) == (1, limits.TABLE_PROBLEMS_A_PERSON)
