"""Boards that go on from a saved moment, so that the slow steps before it are taken once."""

import shutil
from contextlib import contextmanager

from tests.board import disks
from tests.board.board import Board
from tests.board.disks import BUILD


@contextmanager
def running(folder, origin):
    shutil.rmtree(folder, ignore_errors=True)
    board = Board(folder, origin, BUILD)
    try:
        yield board
    finally:
        board.cut_power()


def saved(name, origin, sources, prepare):
    """The folder of a board that was saved after `prepare`."""

    def make():
        with running(BUILD / name, origin) as board:
            prepare(board)
            board.save()

    made_from = BUILD / "srv.img" if origin == BUILD else origin / "memory"
    disks.keep(name, [str(made_from.stat().st_mtime_ns), *sources], make)
    return BUILD / name
