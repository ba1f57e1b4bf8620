"""Seeded changes to valid inputs: to their bytes, to their numbers, and to the shape of their JSON."""

import base64
import json
import math
from contextlib import suppress

import msgspec

from edge.core import limits

INTEGERS = [0, 1, -1, 2, 15, 16, 255, 256, 50_000, 65_535, 2**31 - 1, 2**32 - 1, 2**53 - 1, 2**53, 2**63, 2**64 - 1]
FLOATS = [0.0, -0.0, -1.0, 1e-300, 1e-38, 1e-9, 1e-3, 1e4, 1e9, 3e38, 1e300, math.inf, -math.inf, math.nan]
TEXTS = [
    *("", " ", "\0", "\n", "007", "=1+1", "a/b", "#", "+", "..", "../x", "/x", "'; --", "\x1b[2J", "\u202e", "é", "²"),
    *("x" * (length + 1) for length in (64, limits.PERSON_ID_CHARACTERS, limits.SYNC_TEXT_CHARACTERS, 30_000)),
]
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"]
TIMES += ["1970-01-01T00:00:00Z", "2027-02-30T00:00:00Z", "2027-01-01T00:00:00", "0001-01-01", "9999-12-31"]
NESTED = [msgspec.Raw(b"[" * depth + b"]" * depth) for depth in (900, 20_000)]
NOT_JSON = [msgspec.Raw(text) for text in (b"NaN", b"1e999", b"9" * 5000, b'"\\ud800"', b'"\xff"', b'{"a":' * 9000)]


def in_bytes(data, chance):
    """One to three changes, half of them near the start, where the headers are."""
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 3))):
        at = chance.randrange(min(len(data), chance.choice((96, math.inf))) or 1)
        size = chance.choice((1, 2, 4, 8, 64))
        number = (chance.choice(INTEGERS) % 256**size).to_bytes(size, chance.choice(("big", "little")))
        flipped = bytes(byte ^ 1 << chance.randrange(8) for byte in data[at : at + 1])
        match chance.randrange(9):
            case 0 | 1 | 2:
                data[at : at + 1] = flipped
            case 3 | 4:
                data[at : at + size] = number
            case 5:
                data[at:] = chance.choice((b"", bytes(len(data) - at), b"\xff" * (len(data) - at)))
            case 6:
                data[at : at + size] = chance.choice((b"", chance.randbytes(size)))
            case 7:
                data[at:at] = data[at : at + size] * chance.choice((1, 100))
            case 8:
                data += number
    return bytes(data)


def in_json(value, chance):
    """The JSON of `value`, with one to three of its nodes changed, repeated, dropped or swapped for another."""
    root = [json.loads(msgspec.json.encode(value))]
    for _ in range(chance.choice((1, 1, 2, 3))):
        places = list(_places(root))
        parent, key = chance.choice(places)
        other, other_key = chance.choice(places)
        match chance.randrange(10):
            case 0 if parent is not root:
                del parent[key]
            case 1:
                parent[key] = msgspec.Raw(msgspec.json.encode(other[other_key]))
            case 2:
                parent[key] = chance.choice([None, True, [], {}, 0.5, "", *NESTED, *NOT_JSON])
            case _:
                parent[key] = _of_the_same_type(parent[key], chance)
    return msgspec.Raw(msgspec.json.encode(root[0]))


def _places(node):
    for key in range(min(len(node), 12)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from _places(node[key])


def _of_the_same_type(value, chance):
    match value:
        case bool():
            return not value
        case int():
            return chance.choice([*INTEGERS, value + 1, value - 1])
        case str():
            return _text(value, chance)
        case list():
            copies = chance.choice((0, 2, 11, 101, 1001))
            return [msgspec.Raw(msgspec.json.encode(each)) for each in value[:2]] * copies
        case dict():
            return value | {chance.choice(TEXTS): None}
    return chance.choice([*TEXTS, *TIMES])


def _text(text, chance):
    if text[:4].isdigit() and text[4:5] == "-":
        return chance.choice(TIMES)
    with suppress(ValueError):
        if len(data := base64.b64decode(text, validate=True)) >= 32:
            return chance.choice((in_bytes(data, chance), in_bytes(data, chance), bytes(len(data))))
    return chance.choice((chance.choice(TEXTS), in_bytes(text.encode(), chance).decode(errors="ignore")))
