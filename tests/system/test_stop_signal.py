import subprocess
import sys

SCRIPT = """
import signal, threading
from edge.system.signals import stop_signal
with stop_signal() as stop:
    threading.Timer(0.2, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
    stop.wait()
"""


def test_a_signal_that_another_thread_gets_ends_the_main_ones_wait():
    assert subprocess.run([sys.executable, "-c", SCRIPT], timeout=60, check=False).returncode == 0
