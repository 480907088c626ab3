"""Reading a user's text file, within a size limit."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import webencodings

from spamnb.errors import InputError, LimitError

MAX_BYTES = 100_000_000
_PIECE_BYTES = 1_000_000


def read_text(path: str | Path, errors: str = "strict") -> str:
    """The text of a file in UTF-8, or in the encoding that its byte order mark names."""
    return "".join(read_pieces(path, errors))


def read_pieces(path: str | Path, errors: str = "strict") -> list[str]:
    """The same in pieces. In one string, a single emoji makes every character take four bytes."""
    pieces: list[str] = []
    try:
        for piece in webencodings.iter_decode(_chunks(path), "utf-8", errors)[0]:
            if not pieces and "\0" in piece[:16]:
                raise InputError(f"{path} is not a text file; save it as UTF-8 text or CSV")
            pieces.append(piece.replace("\0", ""))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = count_lines(pieces) + len(error.object[: error.start + 1].splitlines())
        raise InputError(
            f"{path}, line {line}: not UTF-8 text; save it as UTF-8 text or CSV"
        ) from error
    return pieces


def count_lines(pieces: list[str]) -> int:
    """The number of line ends, whether they are LF, CR or both."""
    return max(sum(piece.count(end) for piece in pieces if end in piece) for end in "\r\n")


def _chunks(path: str | Path) -> Iterator[bytes]:
    size = 0
    with Path(path).open("rb") as file:
        for chunk in iter(partial(file.read, _PIECE_BYTES), b""):
            size += len(chunk)
            if size > MAX_BYTES:
                raise LimitError(
                    f"{path} is over {MAX_BYTES // 10**6} MB; split it into smaller files"
                )
            yield chunk
