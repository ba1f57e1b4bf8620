"""Prints each change in the level of the relay's line, as a probe on the wire would see it."""

import os
import time

line = os.open("/run/header/sim_gpio17/value", os.O_RDONLY)
last = None
while True:
    level = os.pread(line, 1, 0)
    if level != last:
        os.write(1, b"relay high\n" if level == b"1" else b"relay low\n")
    last = level
    time.sleep(0.01)
