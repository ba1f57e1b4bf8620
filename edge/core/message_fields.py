"""The bounded numbers and texts of sync messages."""

from typing import Annotated

from msgspec import Meta

from edge.core import limits

Count = Annotated[int, Meta(ge=0, lt=2**53)]
Token = Annotated[str, Meta(max_length=limits.SYNC_TOKEN_CHARACTERS)]
Text = Annotated[str, Meta(max_length=limits.SYNC_TEXT_CHARACTERS)]
