"""The card reader that the config names."""

from contextlib import AbstractContextManager
from functools import partial

from edge.core.errors import PalmgateError
from edge.core.hardware import CardReaderSettings
from edge.core.wiegand import CARD_FORMATS
from edge.terminal.hardware.panel import read_key
from firmware_bridge.door_io.card_reader import CardReader
from firmware_bridge.door_io.typing_reader import TypingReader


def open_card_reader(settings: CardReaderSettings) -> AbstractContextManager[CardReader]:
    if (osdp := settings.osdp) is None:
        assert settings.device is not None
        return TypingReader(settings.device, 16 if settings.hexadecimal else 10)
    key = None if osdp.key_file is None else read_key(osdp.key_file)
    card_format = CARD_FORMATS[osdp.card_format]
    try:
        card_format.encode(0, osdp.facility_code)
        from firmware_bridge.door_io.osdp_panel import OsdpCardReader

        return OsdpCardReader(
            osdp.port, osdp.baud_rate, osdp.address, key, partial(card_format.decode, facility=osdp.facility_code)
        )
    except ImportError as error:
        raise PalmgateError("[card_reader.osdp] needs libosdp and pyserial: install palmgate[osdp]") from error
    except (OSError, ValueError) as error:
        raise PalmgateError(f"[card_reader.osdp]: {error}") from error
