"""Requests and replies of the spamd protocol, as of SpamAssassin 4.0. No sockets, no models."""

import os
import re
import zlib
from dataclasses import dataclass

from spamnb.mail.verdict_headers import REQUIRED_POINTS, Mark

SCORING_VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS")
VERBS = (*SCORING_VERBS, "TELL", "PING", "SKIP")
MAX_HEAD_BYTES = 8192
PONG = b"SPAMD/1.5 0 PONG\r\n"

_OK = "SPAMD/1.1 0 EX_OK"
_HEADERS_SINCE = {"PING": (1, 5), "SKIP": (1, 5), "TELL": (0, 0)}  # the version; else 1.1
_FIRST_LINE = re.compile(rb"(%b) SPAMC/(\d{1,3})\.(\d{1,3})\r?\n" % "|".join(VERBS).encode())
_HEADER = re.compile(rb"([!-9;-~]+):([\t -~\x80-\xff]*)\r?")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_KNOWN = (b"content-length", b"user", b"compress", b"message-class", b"set", b"remove")
_SPAMC_BODY = re.compile(rb"\r\n\r\n|\n\n")
# Postal takes its score from the rows of this table, and not from the Spam header.
_REPORT = """\
spamnb: {mark.label}, probability {mark.probability:.6f}

 pts rule name              description
---- ---------------------- --------------------------------------------------
{mark.points:4.1f} {mark.symbol:22} The probability of spam is {mark.probability:.6f}
"""


class RefusalError(Exception):
    """A request gets a sysexits code. The reason is logged, so it quotes nothing that was sent."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code

    def reply(self) -> bytes:
        return f"SPAMD/1.0 {self.code} {self}\r\n".encode()


@dataclass(frozen=True, slots=True)
class RequestHead:
    verb: str
    version: tuple[int, int]
    user: str | None = None
    length: int | None = None  # without one, the message ends when the client stops sending
    compressed: bool = False
    learn: str | None = None  # the label that TELL gives
    forget: bool = False
    remote: str | None = None  # "Set" or "Remove", if TELL also reports or revokes


@dataclass(frozen=True, slots=True)
class Request:
    head: RequestHead
    message: bytes


class RequestReader:
    r"""Puts one request together from the pieces in which it arrives.

    >>> reader = RequestReader(max_size=1000)
    >>> reader.feed(b"CHECK SPAMC/1.5\r\nContent-length: 5\r\n\r\nHel")
    >>> reader.feed(b"lo").message
    b'Hello'
    """

    def __init__(self, max_size: int) -> None:
        self.head: RequestHead | None = None
        self._max_size = max_size
        self._buffer = bytearray()

    def __len__(self) -> int:
        return len(self._buffer)

    def feed(self, chunk: bytes) -> Request | None:
        """Return the request once it is whole. An empty piece says that no more will come."""
        self._buffer += chunk
        head = self.head = self.head or self._take_head()
        if head and head.verb in ("PING", "SKIP"):
            return Request(head, b"")
        if head:
            self._check_size(len(self._buffer) if head.length is None else head.length)
            if not chunk if head.length is None else len(self._buffer) >= head.length:
                return _request(head, self._take_message(head))
        if not chunk:
            raise _malformed("the request was cut short")
        return None

    def _take_head(self) -> RequestHead | None:
        start = bytes(self._buffer[:MAX_HEAD_BYTES])
        if first := _FIRST_LINE.match(start):
            verb, version = first[1].decode(), (int(first[2]), int(first[3]))
            if version < _HEADERS_SINCE.get(verb, (1, 1)):
                del self._buffer[: first.end()]
                return RequestHead(verb, version)
            if end := _END_OF_HEAD.search(start):
                del self._buffer[: end.end()]
                return _head(verb, version, start[: end.start()].split(b"\n")[1:])
        elif b"\n" in start:
            raise _malformed("the first line is not a spamd request")
        if len(start) == MAX_HEAD_BYTES:
            raise _malformed(f"the request's headers are over {MAX_HEAD_BYTES} bytes")
        return None

    def _take_message(self, head: RequestHead) -> bytes:
        buffered, self._buffer = self._buffer, bytearray()
        if head.length is not None:
            if buffered[head.length :].strip(b"\r\n"):  # some clients add a line ending
                raise _malformed("the message is longer than its Content-length")
            del buffered[head.length :]
        if not head.compressed:
            return bytes(buffered)
        stream = zlib.decompressobj()
        try:
            message = stream.decompress(buffered, self._max_size + 1)
        except zlib.error as error:
            raise _malformed("the zlib data is damaged") from error
        self._check_size(len(message))
        if not stream.eof:
            raise _malformed("the zlib data is cut short")
        return message

    def _check_size(self, size: int) -> None:
        if size > self._max_size:
            reason = f"the message is over the limit of {self._max_size} bytes (--max-size)"
            raise RefusalError(os.EX_DATAERR, reason)


def _request(head: RequestHead, message: bytes) -> Request:
    if head.verb == "HEADERS" and b"\0" in message:  # after a refusal, spamc passes it on unchanged
        raise RefusalError(
            os.EX_DATAERR, "spamc --headers would blank all after this mail's NUL byte"
        )
    return Request(head, message)


def _head(verb: str, version: tuple[int, int], lines: list[bytes]) -> RequestHead:
    headers = {}
    for line in lines:
        if not (header := _HEADER.fullmatch(line)):
            raise _malformed("a header is not of the form Name: value")
        if (name := header[1].lower()) in headers:
            raise _malformed("a header is given twice")
        if name in _KNOWN:
            headers[name] = header[2].strip()
    length, compression = headers.get(b"content-length"), headers.get(b"compress", b"").lower()
    if length is not None and not (length.isdigit() and len(length) < 20):
        raise _malformed("Content-length is not a number")
    if compression not in (b"", b"zlib"):
        raise _malformed("the only compression is zlib")
    return RequestHead(
        verb,
        version,
        headers.get(b"user", b"").decode(errors="surrogateescape") or None,
        None if length is None else int(length),
        bool(compression),
        *(_tell_action(headers) if verb == "TELL" else ()),
    )


def _tell_action(headers: dict[bytes, bytes]) -> tuple[str | None, bool, str | None]:
    """The `learn`, `forget` and `remote` of a `RequestHead`."""
    places = {name: headers.get(name.lower().encode(), b"").lower() for name in ("Set", "Remove")}
    learn, forget = (b"local" in named for named in places.values())
    remote = next((name for name, named in places.items() if b"remote" in named), None)
    label = headers.get(b"message-class", b"").lower()
    if learn and forget:
        raise _malformed("TELL cannot both set and remove")
    if learn and label not in (b"spam", b"ham"):
        raise _malformed("Message-class is neither spam nor ham")
    return label.decode() if learn else None, forget, remote


def _malformed(reason: str) -> RefusalError:
    return RefusalError(os.EX_PROTOCOL, reason)


def scoring_reply(request: Request, mark: Mark, own_header: bool = False) -> bytes:
    """The reply to one of the `SCORING_VERBS`. `own_header` is as in `Mark.added_to`."""
    head, body = request.head, _body(request, mark, own_header)
    lines = [_OK, f"Spam: {mark.is_spam} ; {mark.points:.1f} / {REQUIRED_POINTS:.1f}"]
    length = f"Content-length: {len(body)}"
    if head.version >= (1, 3):  # Exim says 1.2, and defers the mail if it gets both lines
        lines[1:1] = [] if head.verb == "CHECK" else [length]
    elif head.verb in ("PROCESS", "HEADERS"):
        if head.version < (1, 2):  # these take all that follows the status line for the message
            return b"SPAMD/1.0 0 EX_OK\r\n" + body
        lines[1] = length
    return "\r\n".join([*lines, "", ""]).encode() + body


def tell_reply(head: RequestHead, changed: bool) -> bytes:
    """The reply to TELL. We report to no blocklist, so a report is done once it is learnt."""
    done: dict[str, list[str]] = {}
    if changed:
        done["Remove" if head.forget else "Set"] = ["local"]
    if head.remote and head.learn:
        done.setdefault(head.remote, []).append("remote")
    lines = [f"Did{action}: {','.join(places)}" for action, places in done.items()]
    return "\r\n".join([_OK, *lines, "", ""]).encode()


def _body(request: Request, mark: Mark, own_header: bool) -> bytes:
    verb, message = request.head.verb, request.message
    if verb == "SYMBOLS":
        return mark.symbol.encode()
    if verb == "REPORT" or (verb == "REPORT_IFSPAM" and mark.is_spam):
        return _REPORT.format(mark=mark).encode()
    if verb not in ("PROCESS", "HEADERS"):
        return b""
    # spamass-milter takes any X-Spam-Flag for a yes, and may reject the mail.
    marked = mark.added_to(message, own_header, with_flag=mark.is_spam)
    # spamc appends its own copy of the body to a HEADERS reply, so cut where it does.
    if verb == "HEADERS" and (cut := _SPAMC_BODY.search(message)):
        return marked[: len(marked) - (len(message) - cut.end())]
    return marked
