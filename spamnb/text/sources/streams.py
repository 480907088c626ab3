"""A file or a pipe as pieces of text, each as soon as it has arrived."""

import codecs
import io
import select
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from spamnb.errors import InputError, LimitError
from spamnb.text.delimited import MAX_LINE, normalised, whole_lines_end
from spamnb.text.files import count_lines

_PIECE_BYTES = 1_000_000
_FIRST_PIECE_SECONDS = 0.2  # the layout is told from the first piece, so it waits for more lines


@dataclass(frozen=True)
class Stream:
    """Iterating gives pieces that end at line ends, in NFC and with plain spaces.

    `on_pause` is called when a pipe has had nothing for `pause` seconds, so that the caller can
    finish its batch before the read blocks.
    """

    source: str  # a path, or "-"
    encoding: str | None = None
    on_pause: Callable[[], None] = lambda: None
    pause: float = 0

    @property
    def name(self) -> str:
        return "stdin" if self.source == "-" else self.source

    @property
    def can_be_reread(self) -> bool:
        return self.source != "-" and Path(self.source).is_file()

    def __iter__(self) -> Iterator[str]:
        decoder, rest, lines = None, "", 0
        for chunk in self._chunks():
            decoder = decoder or decoder_for(chunk, self.encoding)
            try:
                text = rest + decoder.decode(chunk, final=not chunk)
            except UnicodeDecodeError as error:
                line = lines + len(error.object[: error.start + 1].splitlines())
                raise InputError(
                    f"{self.name}, line {line}: not {error.encoding.upper()} text; save it as "
                    "UTF-8, or name its encoding, as in --encoding cp1252"
                ) from error
            if not lines and "\0" in text[:16]:
                raise InputError(f"{self.name} is not a text file; save it as UTF-8 text or CSV")
            end = whole_lines_end(text) if chunk else len(text)
            text, rest = text[:end].replace("\0", ""), text[end:]
            lines += count_lines([text])
            if text:
                yield normalised(text)
            if len(rest) > MAX_LINE:
                raise LimitError(
                    f"{self.name}, line {lines + 1} has more than {MAX_LINE:,} characters; "
                    "give one text a line"
                )

    def _chunks(self) -> Iterator[bytes]:
        """The bytes, and then b""."""
        is_stdin = self.source == "-"
        with open(0 if is_stdin else self.source, "rb", 0, closefd=not is_stdin) as file:
            chunk = file.read(_PIECE_BYTES)
            deadline = time.monotonic() + _FIRST_PIECE_SECONDS
            while chunk and len(chunk) < _PIECE_BYTES:
                timeout = max(deadline - time.monotonic(), 0) if b"\n" in chunk else None
                if not select.select([file], [], [], timeout)[0]:
                    break
                if not (more := file.read(_PIECE_BYTES)):
                    yield from (chunk, b"")  # at a terminal, another read would wait again
                    return
                chunk += more
            yield chunk
            while chunk:
                if not select.select([file], [], [], self.pause)[0]:
                    self.on_pause()
                yield (chunk := file.read(_PIECE_BYTES))


def decoder_for(
    start: bytes, encoding: str | None, errors: str = "strict"
) -> codecs.IncrementalDecoder:
    """A byte order mark names the encoding. Without one it is as given, or else UTF-8."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif start.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    return codecs.getincrementaldecoder(encoding or "utf-8")(errors)


def numbered_lines(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each line, stripped. Unlike `str.splitlines`, this leaves U+2028 and the like in place."""
    lines = chain.from_iterable(io.StringIO(piece, newline="") for piece in pieces)
    return enumerate(map(str.strip, lines), 1)
