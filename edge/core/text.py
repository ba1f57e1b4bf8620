"""Text files that people write: configs and tables."""

from pathlib import Path

from edge.core.errors import PalmgateError


def read_text(path: Path, most_bytes: int, data: bytes | None = None) -> str:
    """The file as UTF-8, less any byte order mark. Of an upload, `data` is the content and `path` only the name."""
    try:
        if data is None:
            with path.open("rb") as file:
                data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise PalmgateError(f"{path}: larger than the limit of {most_bytes:,} bytes")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise PalmgateError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PalmgateError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error
