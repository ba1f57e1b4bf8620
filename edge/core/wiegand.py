"""A card number as the bits that an access panel expects, most significant first."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class CardFormat:
    """Leading parity bits, the facility code, the card's number, and a last parity bit if there were any."""

    facility_bits: int
    number_bits: int
    leading_bits: int = 1

    @property
    def length(self) -> int:
        return self.leading_bits + self.facility_bits + self.number_bits + bool(self.leading_bits)

    def card_bits(self, facility: int | None) -> int:
        return self.number_bits + (self.facility_bits if facility is None else 0)

    def encode(self, card: int, facility: int | None) -> bytes:
        """`length` bits, padded on the right to whole bytes. With no `facility`, the card fills both fields.

        A number that does not fit is a ValueError: cut short, it could be someone else's.
        """
        if not 0 <= card <= (largest := 2 ** self.card_bits(facility) - 1):
            raise ValueError(f"the card number is above {largest}, the most that the format holds")
        if facility is not None and not 0 <= facility < 2**self.facility_bits:
            raise ValueError(f"the facility code is above {2**self.facility_bits - 1}, the most that the format holds")
        value = ((facility or 0) << self.number_bits | card) << bool(self.leading_bits)
        bits = [int(digit) for digit in f"{value:0{self.length}b}"]

        def parity(places: Iterable[int]) -> int:
            return sum(bits[place] for place in places) % 2

        if self.leading_bits == 1:  # even over the first half and odd over the second, which share a middle bit
            bits[0] = parity(range(1, -(-self.length // 2)))
            bits[-1] = 1 - parity(range(self.length // 2, self.length - 1))
        elif self.leading_bits == 2:  # two bits of every three, twice; then odd over everything
            bits[1] = parity(place for place in range(2, self.length - 1) if place % 3 != 1)
            bits[-1] = 1 - parity(place for place in range(1, self.length - 1) if place % 3 != 0)
            bits[0] = 1 - parity(range(1, self.length))
        padding = -self.length % 8
        return (int("".join(map(str, bits)), 2) << padding).to_bytes((self.length + padding) // 8)

    def decode(self, data: bytes, length: int, facility: int | None) -> int | None:
        """The card that `encode` turns into these bits. None for another length or facility, or a wrong parity."""
        padding = -length % 8
        if length != self.length or 8 * len(data) != length + padding:
            return None
        bits = int.from_bytes(data) >> padding
        room = self.number_bits + (self.facility_bits if facility is None else 0)
        card: int = (bits >> bool(self.leading_bits)) % 2**room
        return card if int.from_bytes(self.encode(card, facility)) >> padding == bits else None


CARD_FORMATS = {
    "H10301": CardFormat(8, 16),
    "H10306": CardFormat(16, 16),
    "C1000-35": CardFormat(12, 20, leading_bits=2),
    "H10304": CardFormat(16, 19),
    "H10302": CardFormat(0, 35),
    "raw32": CardFormat(0, 32, leading_bits=0),
    "raw64": CardFormat(0, 64, leading_bits=0),
}
