"""How the bytes of one uncompressed video frame become pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frame import BadFrame, check_size, full_scale, readings

PIXEL_BYTES = {"grey": 1, "yuv420": 1, "yuyv": 2, "grey16": 2, "z16": 2, "float32": 4}  # in the first plane


@dataclass(frozen=True, slots=True)
class RawLayout:
    """Of YUV, only the luma is kept. Wider values are little-endian."""

    format: str
    width: int
    height: int
    stride: int  # bytes from one row to the next, with any padding
    bits: int = 16  # how many low bits of grey16 the sensor fills

    def __post_init__(self) -> None:
        check_size(self.width, self.height)
        if self.stride < self._row_bytes:
            raise BadFrame(f"a stride of {self.stride} bytes cannot hold {self.width} pixels of {self.format}")
        if self.format == "yuyv" and self.width % 2:
            raise BadFrame(f"yuyv needs an even width, not {self.width}")

    @property
    def frame_bytes(self) -> int:
        chroma = 2 * -(-self.stride // 2) * -(-self.height // 2) if self.format == "yuv420" else 0
        return self.stride * self.height + chroma

    def pixels(self, data: bytes | bytearray) -> NDArray[Any]:
        """(height, width) uint8, uint16 or float32, from `frame_bytes` of data."""
        rows = np.frombuffer(data, np.uint8, self.stride * self.height).reshape(self.height, -1)[:, : self._row_bytes]
        if self.format == "yuyv":
            return np.ascontiguousarray(rows[:, ::2])
        if PIXEL_BYTES[self.format] == 1:
            return np.ascontiguousarray(rows)
        if self.format == "float32":
            return readings(np.ascontiguousarray(rows).view("<f4"))
        values = np.ascontiguousarray(rows).view("<u2")
        return full_scale(values, self.bits) if self.format == "grey16" else values

    @property
    def _row_bytes(self) -> int:
        return self.width * PIXEL_BYTES[self.format]
