"""Runs one fuzz target under a memory cap and a hang limit: `python -m tests.fuzz.run TARGET --seconds 600`.

A target is a module with a class `Target(folder)`, whose `feed(chance)` makes one input and returns a word for what
became of it. Any exception is a finding. An input's number seeds it, so `--first N --inputs 1` makes it again.
"""

import argparse
import faulthandler
import importlib
import json
import logging
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

TARGETS = ("bridge", "terminal", "hub", "pairing", "backup", "templates")
MEMORY_BYTES = 2**30  # of address space
IN_MEMORY = "/dev/shm"  # or fsync would take most of the time
HANG_SECONDS = 5  # of processor time for one input
STUCK_SECONDS = 240  # by the clock: for a wait, or a loop in C that no signal ends


class Hang(BaseException):
    """No `except Exception` in the product can swallow it."""


def _hang(*_):
    raise Hang


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def fuzz(target, numbers, seconds):
    outcomes, findings = Counter(), {}
    began, worked, slowest = time.monotonic(), time.process_time(), 0.0
    signal.signal(signal.SIGPROF, _hang)
    for number in numbers:
        if time.monotonic() - began > seconds:
            break
        faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
        before = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            outcomes[target.feed(random.Random(number))] += 1
        except (Exception, Hang) as error:
            outcomes["FAILED"] += 1
            place = type(error), *traceback.extract_tb(error.__traceback__)[-1][:2]
            if findings.setdefault(place, number) == number:
                print(f"Input {number}:", traceback.format_exc(-5)[-1500:], file=sys.stderr, flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
        slowest = max(slowest, time.process_time() - before)
    faulthandler.cancel_dump_traceback_later()
    return {
        "inputs": outcomes.total(),
        "outcomes": outcomes,
        "findings": sorted(findings.values()),
        "seconds": round(time.monotonic() - began),
        "processor_seconds": round(time.process_time() - worked, 1),
        "slowest_seconds": round(slowest, 2),
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--inputs", type=int, default=10**9)
    asked = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1", MALLOC_ARENA_MAX="1")
    cap_memory()
    logging.getLogger().addHandler(logging.NullHandler())
    has_findings = False
    for name in asked.targets:
        with tempfile.TemporaryDirectory(prefix="palmgate-fuzz-", dir=IN_MEMORY) as folder:
            target = importlib.import_module(f"tests.fuzz.{name}").Target(Path(folder))
            result = fuzz(target, range(asked.first, asked.first + asked.inputs), asked.seconds)
        print(json.dumps({"target": name} | result), flush=True)
        has_findings |= bool(result["findings"])
    sys.exit(has_findings)


if __name__ == "__main__":
    main()
