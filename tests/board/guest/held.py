"""Runs palmgate, and stops it with SIGSTOP just before it first opens a file of this name.

Usage: PYTHON held.py NAME ARGUMENT...
"""

import os
import runpy
import signal
import sys

names = [sys.argv.pop(1)]


def hold(event, arguments):
    if names and event in ("open", "sqlite3.connect") and names[0] in str(arguments[0]):
        names.clear()
        os.kill(os.getpid(), signal.SIGSTOP)


sys.addaudithook(hold)
runpy.run_path("/usr/local/bin/palmgate", run_name="__main__")
