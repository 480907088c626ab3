"""A file or a pipe as pieces of text, each as soon as it has arrived."""

import codecs
import select
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from spamnb.errors import InputError, LimitError
from spamnb.text.canonical import normalised
from spamnb.text.delimited import MAX_LINE, whole_lines_end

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
    errors: str = "strict"  # as for `bytes.decode`
    # Errors that were found by reading ahead. Each is raised once the lines before it are yielded.
    faults: list[InputError] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "stdin" if self.source == "-" else self.source

    @property
    def can_be_reread(self) -> bool:
        return self.source != "-" and Path(self.source).is_file()

    def __iter__(self) -> Iterator[str]:
        decoder, rest, line_feeds, returns = None, "", 0, 0
        for chunk in self._chunks():
            decoder = decoder or decoder_for(chunk, self.encoding, self.errors)
            decoded, failed_encoding = _decoded(decoder, chunk)
            text = rest + decoded
            if not (line_feeds or returns) and "\0" in text[:16]:
                raise InputError(f"{self.name} is not a text file; save it as UTF-8 text or CSV")
            end = whole_lines_end(text) if chunk or failed_encoding else len(text)
            text, rest = text[:end].replace("\0", ""), text[end:]
            line_feeds += text.count("\n")
            returns += 0 if line_feeds else text.count("\r")
            line, fault = (line_feeds or returns) + 1, None
            if failed_encoding:
                fault = InputError(
                    f"{self.name}, line {line}: not {failed_encoding.upper()} text; save it as "
                    "UTF-8, or name its encoding, as in --encoding cp1252"
                )
                self.faults.append(fault)
            if text:
                yield normalised(text)
            if fault:
                raise fault
            self._check_length(rest, line)

    def numbered_lines(self, first: str, others: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Each line of these pieces, stripped.

        Only LF ends a line, so that a program gets one answer for each that it writes. The
        exception is a file whose lines all end in CR.
        """
        end = "\r" if "\n" not in first and self.can_be_reread else "\n"
        rest, count = "", 0
        for piece in chain([first], others):
            *lines, rest = (rest + piece).split(end)
            yield from enumerate(map(str.strip, lines), count + 1)
            count += len(lines)
            self._check_length(rest, count + 1)
        if rest:
            yield count + 1, rest.strip()

    def _check_length(self, text: str, line: int) -> None:
        if len(text) > MAX_LINE:
            raise LimitError(
                f"{self.name}, line {line} has more than {MAX_LINE:,} characters; "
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


def _decoded(decoder: codecs.IncrementalDecoder, chunk: bytes) -> tuple[str, str | None]:
    """The text; or else that before the first bad byte, and the encoding that failed."""
    state = decoder.getstate()
    try:
        return decoder.decode(chunk, final=not chunk), None
    except UnicodeDecodeError as error:
        decoder.setstate(state)
        good = chunk[: max(len(chunk) - len(error.object) + error.start, 0)]
        # The bad byte leaves a mark, which shows that a CR before it is not half of a CRLF.
        return (decoder.decode(good) if good else "") + "\ufffd", error.encoding
