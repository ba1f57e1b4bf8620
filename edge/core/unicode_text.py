"""Unicode normalisation of what people type. Its cost grows by the square of a run of combining marks."""

import unicodedata
from itertools import groupby
from typing import Literal

from edge.core import limits
from edge.core.errors import PalmgateError

_ALWAYS_CHEAP = 256  # characters


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    if len(text) > _ALWAYS_CHEAP and not text.isascii():
        for is_mark, run in groupby(text, _is_mark):
            if is_mark and sum(1 for _ in run) > limits.COMBINING_MARKS:
                raise PalmgateError(f"a text has more than {limits.COMBINING_MARKS} combining marks in a row")
    return unicodedata.normalize(form, text)


def _is_mark(character: str) -> bool:
    return unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) > 0
