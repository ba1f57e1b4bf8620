import json
import os
from dataclasses import dataclass
from unittest import mock

import pytest

from edge.cli.main import main
from tests.hands import HandFiles


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def palmgate(state, capsys):
    """Runs a command on the test's state folder, through the real entry point but in this process."""

    def run(command, *arguments):
        argv = ["palmgate", command, "--state", str(state), *map(str, arguments)]
        with mock.patch("sys.argv", argv), mock.patch.dict(os.environ), pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def hands(tmp_path_factory):
    return HandFiles(tmp_path_factory.mktemp("hands"))
