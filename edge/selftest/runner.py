"""Runs the self-tests in a child process, so that a crash or a hang in one cannot reach the door."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from edge.core import limits
from edge.core.commands import Check
from edge.core.errors import PalmgateError

STATE_VARIABLE = "PALMGATE_SELFTEST_STATE"
CONFIG_VARIABLE = "PALMGATE_SELFTEST_CONFIG"
TIMEOUT_SECONDS = 600.0

_TESTS = Path(__file__).parent
_FINISHED = (0, 1)  # pytest's statuses for "all passed" and "some failed"


@dataclass(frozen=True, slots=True)
class Summary:
    checks: list[Check]  # each text says what to do about a failure, why it was skipped, or what was measured
    junit: bytes

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if check.outcome == "failed"]

    def __str__(self) -> str:
        outcomes = [check.outcome for check in self.checks]
        return ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in ("passed", "failed", "skipped"))


def run_selftests(state: Path, config: Path | None) -> Summary:
    """Blocks for many seconds. With no `config`, the state folder's own is used. Raises PalmgateError if none ran."""
    if find_spec("pytest") is None:
        raise PalmgateError("the self-tests need pytest: install palmgate with its `selftest` extra")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment |= {STATE_VARIABLE: str(state.absolute()), CONFIG_VARIABLE: str(config.absolute() if config else "")}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with tempfile.TemporaryDirectory(prefix="palmgate-selftest-") as scratch:
        report = Path(scratch, "junit.xml")
        options = [f"--junit-xml={report}", f"--basetemp={scratch}/work", "--continue-on-collection-errors", "--quiet"]
        command = [sys.executable, "-B", "-P", "-m", "pytest", *options, str(_TESTS)]
        try:  # under sudo, the child has only the service's rights, and the current folder may be closed to it
            ended = subprocess.run(
                command,
                env=environment,
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise PalmgateError(f"the self-tests hung for {TIMEOUT_SECONDS:.0f} s: see `dmesg` for why") from None
        if ended.returncode not in _FINISHED or not report.exists():
            last_words = (ended.stderr or ended.stdout).decode(errors="replace").strip().rpartition("\n")[2]
            raise PalmgateError(f"the self-tests died with status {ended.returncode}; install again: {last_words}")
        junit = report.read_bytes()
    return Summary([_check(case) for case in ElementTree.fromstring(junit).iter("testcase")], junit)


def checks_for_hub(state: Path, config: Path | None) -> list[Check]:
    """What the hub's self-test command runs."""
    try:
        checks = run_selftests(state, config).checks
    except PalmgateError as error:
        checks = [Check("selftest", "failed", str(error))]
    return [Check(check.name, check.outcome, check.text[: limits.SYNC_TEXT_CHARACTERS]) for check in checks]


def _check(case: ElementTree.Element) -> Check:
    name = case.attrib["name"].removeprefix("test_")
    for result in case:
        if result.tag in ("failure", "error", "skipped"):
            note = result.get("message", "").partition("\n")[0].removeprefix("Failed: ")
            return Check(name, "skipped" if result.tag == "skipped" else "failed", note)
    return Check(name, "passed", ", ".join(measured.attrib["value"] for measured in case.iter("property")))
