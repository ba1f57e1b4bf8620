"""The terminal under test: the one that commands with no options use, unless the environment names another."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.selftest.runner import CONFIG_VARIABLE, STATE_VARIABLE
from edge.store.store import Store
from edge.system.config_file import load_config
from edge.system.state_folder import StateFolder

_WRONG_ANSWER = "Install palmgate again. If this stays, the board, its power supply or a library is at fault"


@pytest.fixture(scope="session")
def folder() -> StateFolder:
    return StateFolder.at(_named(STATE_VARIABLE))


@pytest.fixture(scope="session")
def settings(folder: StateFolder) -> Config:
    return load_config(_named(CONFIG_VARIABLE) or folder.own_config())


@pytest.fixture
def store(folder: StateFolder) -> Iterator[Store]:
    try:
        found = Store.find(folder)
    except PalmgateError as fault:
        pytest.fail(f"{fault}. If that cannot be mended, run `palmgate restore --replace` with the latest backup")
    if found is None:
        pytest.skip(f"there is no gallery in {folder.path} yet")
    with found:
        yield found


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Each failure is reported as one line that says what to do. A traceback follows only a surprise."""
    report = yield
    if report.failed and call.excinfo:
        if isinstance(error := call.excinfo.value, pytest.fail.Exception | PalmgateError):
            report.longrepr = str(error)
        else:
            report.longrepr = f"{_WRONG_ANSWER}: {' '.join(call.excinfo.exconly().split())[:200]}\n{report.longrepr}"
    return report


def _named(variable: str) -> Path | None:
    return Path(name) if (name := os.environ.get(variable)) else None
