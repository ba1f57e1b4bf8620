"""Each test gets a board of its own, which goes on from a saved moment and is switched off afterwards."""

import json

import pytest

from tests.board import config, disks, manual
from tests.board.disks import BUILD
from tests.board.saved import running, saved


@pytest.fixture(scope="session")
def booted():
    disks.prepare()
    return saved("booted", BUILD, [], lambda board: board.run("systemctl is-system-running --wait"))


@pytest.fixture(scope="session")
def installed(booted):
    def install(board):
        transcript = manual.follow(board, "Install")
        (board.folder / "transcript.json").write_text(json.dumps(transcript))
        board.shut_door_and_case()

    return saved("installed", booted, [config.text(), *manual.commands("Install")], install)


@pytest.fixture
def folder(request):
    """Holds the test's disks, wire.log and console.log, which has the journal, until it runs again."""
    return BUILD / "tests" / request.node.name


@pytest.fixture
def blank_board(booted, folder):
    with running(folder, booted) as board:
        yield board


@pytest.fixture
def board(installed, folder):
    with running(folder, installed) as board:
        yield board
