"""The bridge's protocol, both ways. A frame that gets through goes on to a verdict, and must be denied."""

import io
import warnings

import numpy as np

from edge.core.errors import Refusal
from edge.core.person import Person
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack
from edge.recognition.capture import acquire
from edge.recognition.matching.cascade import identify
from edge.recognition.matching.probe import Probe
from edge.system.state_folder import StateFolder
from firmware_bridge import limits, protocol
from firmware_bridge.frame import Frame, Geometry, Modality
from firmware_bridge.source import BadFile, BridgeError, CameraFault, EndOfReplay
from tests.fuzz import mutate
from tests.hands import capture
from tests.hub.bench import opened
from tests.recognition.rois import RATE

_INFO = protocol.PREFIX.size + protocol.COUNTS.size
_LARGEST = 4 * limits.MAX_PIXELS


class Target:
    def __init__(self, folder):
        self._gallery = Gallery(opened(StateFolder(folder / "state")))
        self._gallery.store.people.put(Person("ada"))
        for modality in Modality:
            self._gallery.store.palms.add("ada", pack([Probe(capture(1, 0, modality), None).template()]))
        slope = np.add.outer(np.arange(40), np.arange(48))
        pinhole, grid = Geometry(0.1, None, 600.0, (24.0, 20.0)), Geometry(1.0, 0.5)
        pictures = [(slope.astype("u1"), None), (slope.astype("u2"), None), (np.dstack([slope] * 3).astype("u1"), None)]
        pictures += [(3000 + slope.astype("u2"), pinhole), (300 + slope.astype("f4"), grid)]
        frames = [Frame(pixels, geometry, is_roi, 7, 9) for pixels, geometry in pictures for is_roi in (False, True)]
        self._frames = [*map(protocol.encode_reply, frames)]
        self._others = [*map(protocol.encode_reply, (CameraFault("gone"), BadFile("a.png", "bad", 3), EndOfReplay()))]

    def feed(self, chance):
        decode, data = self._input(chance)
        stream = io.BytesIO(data)

        def receive(size):
            assert size <= _LARGEST
            if len(part := stream.read(min(size, len(data)))) < size:
                raise BridgeError("closed")
            return bytearray(part)

        try:
            reply = decode(receive)
        except BridgeError:
            return "refused"
        assert data[:6] == b"PALM\1\0"
        assert stream.tell() == _INFO + int.from_bytes(data[_INFO - 8 : _INFO], "little")
        if not isinstance(reply, Frame):
            return "read"
        try:
            with warnings.catch_warnings(action="ignore"):  # numpy's, of depths that overflow and count as no reading
                verdict = identify(acquire(reply), self._gallery, RATE)
        except Refusal:
            return "no palm"
        assert verdict.person is None, "a slope was accepted"
        return "denied"

    def _input(self, chance):
        match chance.randrange(6):
            case 0:
                return protocol.decode_request, mutate.in_bytes(protocol.encode_request(7), chance)
            case 1:
                return protocol.decode_reply, mutate.in_bytes(chance.choice(self._others), chance)
            case 2 | 3:
                return protocol.decode_reply, mutate.in_bytes(chance.choice(self._frames), chance)
        return protocol.decode_reply, _with_other_fields(chance.choice(self._frames), chance)


def _with_other_fields(frame, chance):
    """Half the time the length agrees with the size claimed, so that only the limit can refuse it."""
    info = protocol.FrameInfo(*protocol.FRAME_INFO.unpack_from(frame, _INFO))
    pixels = frame[_INFO + protocol.FRAME_INFO.size :]
    pixel_bytes = len(pixels) // (info.width * info.height)
    for field in chance.sample(info._fields[1:], chance.randint(1, 2)):
        if isinstance(getattr(info, field), float):
            value = chance.choice(mutate.FLOATS)
        else:
            value = chance.choice(mutate.INTEGERS) % 2**32 if field in ("width", "height") else chance.randrange(18)
        info = info._replace(**{field: value})
    length = protocol.FRAME_INFO.size + chance.choice((len(pixels), info.width * info.height * pixel_bytes))
    counts = protocol.COUNTS.pack(7, length % 2**64)
    return frame[: protocol.PREFIX.size] + counts + protocol.FRAME_INFO.pack(*info) + pixels
