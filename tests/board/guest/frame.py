"""Asks the installed bridge for frames, as docs/bridge.md says. Prints the first: its width, height and bytes."""

import json
import socket
import struct
import sys

HEADER, NEXT, FRAME = struct.Struct("<4sHHQQ"), 1, 2

with socket.socket(socket.AF_UNIX) as bridge:
    bridge.connect("/run/palmgate-bridge/bridge.sock")
    answers = bridge.makefile("rb")
    for _ in range(10):
        bridge.sendall(HEADER.pack(b"PALM", 1, NEXT, 0, 0))
        _, _, kind, _, length = HEADER.unpack(answers.read(HEADER.size))
        body = answers.read(length)
        if kind == FRAME:
            width, height = struct.unpack_from("<II", body, 8)
            print(json.dumps([width, height, body[64:].hex()]))
            break
    else:
        sys.exit(body.decode())
