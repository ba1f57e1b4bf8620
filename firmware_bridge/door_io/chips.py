"""Finding a GPIO chip. Its label is stable, but the number in /dev/gpiochipN changes with the kernel."""

import errno
from dataclasses import dataclass
from pathlib import Path

HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # of a Raspberry Pi 5, 4, and earlier
PI_LABELS = (*HEADER_LABELS, "gpio-brcmstb@107d")  # a Pi 5's inner chips are there before its header's
FIRST_CHIP = Path("/dev/gpiochip0")


@dataclass(frozen=True, slots=True)
class Chip:
    path: Path
    label: str
    line_count: int


def find_chip(wanted: Path | None) -> Chip:
    """The chip at that path, or else the one whose label is its last part.

    With None, it is the header on a Raspberry Pi, and the first chip on any other board.
    """
    if wanted is None and not any(map(_is_of_a_pi, Path("/dev").glob("gpiochip*"))):
        wanted = FIRST_CHIP
    if wanted is not None:
        try:
            return _read_chip(wanted)
        except FileNotFoundError:
            pass
    labels = HEADER_LABELS if wanted is None else (wanted.name,)
    chips = list_chips()
    found = [chip for chip in chips if chip.label in labels]
    if len(found) == 1:
        return found[0]
    problem = f"{'several chips have' if found else 'no chip has'} the label {' or '.join(labels)}"
    if wanted is not None:
        problem = f"{wanted}: No such file, and {problem}"
    present = ", ".join(f"{chip.label} at {chip.path}" for chip in chips) or "none"
    raise OSError(errno.ENODEV, f"{problem}. Set `door.chip` to one of this machine's chips: {present}")


def list_chips() -> list[Chip]:
    """Links are left out: Raspberry Pi OS keeps a chip's old number as one."""
    return [_read_chip(path) for path in sorted(Path("/dev").glob("gpiochip*")) if not path.is_symlink()]


def _is_of_a_pi(path: Path) -> bool:
    try:
        return _read_chip(path).label.startswith(PI_LABELS)
    except OSError:  # another board may open only its first chip to us
        return False


def _read_chip(path: Path) -> Chip:
    try:
        import gpiod

        with gpiod.Chip(str(path)) as chip:
            info = chip.get_info()
    except ImportError as error:
        raise OSError(errno.ENOSYS, "gpiod is missing: install palmgate[gpio]") from error
    except OSError as error:
        raise OSError(error.errno, f"{path}: {error.strerror}") from error
    return Chip(path, info.label, info.num_lines)
