"""One client's socket, which never blocks, and how long the client may take."""

import socket
import struct
import time

from spamnb.server.access import folder_name
from spamnb.server.protocol import Request, RequestReader

MIN_BYTES_PER_SECOND = 10_000
_CHUNK_BYTES = 1 << 18


class Connection:
    """It receives a request, waits for the answer, sends it, and waits for the client to leave.

    The socket's errors come through, `BlockingIOError` among them.
    """

    def __init__(self, client: socket.socket, max_size: int) -> None:
        client.setblocking(False)
        self.socket = client
        self.peer = _user_id(client) if client.family == socket.AF_UNIX else None
        self.reader: RequestReader | None = RequestReader(max_size)
        self.request: Request | None = None
        self.unsent: memoryview | None = None
        self.events = 0  # what the worker is watching it for
        self._opened = self._lag_start = time.monotonic()

    @property
    def buffered(self) -> int:
        """The bytes of mail that it keeps in memory."""
        if self.request:
            return len(self.request.message)
        return len(self.reader or self.unsent or b"")

    @property
    def age(self) -> float:
        return time.monotonic() - self._opened

    def lag(self, now: float) -> float:
        """How many seconds the client is behind `MIN_BYTES_PER_SECOND`."""
        return 0 if self.request else now - self._lag_start

    def receive(self) -> bool:
        """Read one piece, which may complete `request`. Return False if the client is done."""
        chunk = self.socket.recv(_CHUNK_BYTES)
        if self.reader is None:  # drain: closing with unread bytes could discard the reply
            return bool(chunk)
        self.credit(len(chunk) / MIN_BYTES_PER_SECOND)
        self.request = self.reader.feed(chunk)
        return True

    def answer(self, reply: bytes, outcome: str) -> str:
        """Take the reply to send, and return the line for the log."""
        head = None if self.reader is None else self.reader.head
        user = folder_name(head.user) if head and head.user else "-"
        self._lag_start = time.monotonic()
        line = (
            f"{head.verb if head else '-'} user={user} bytes={self.buffered} "
            f"ms={1000 * (self._lag_start - self._opened):.1f} {outcome}"
        )
        self.reader, self.request, self.unsent = None, None, memoryview(reply)
        return line

    def send(self) -> None:
        while self.unsent:
            sent = self.socket.send(self.unsent)
            self.credit(sent / MIN_BYTES_PER_SECOND)
            self.unsent = self.unsent[sent:]
        self.unsent = None
        self.socket.shutdown(socket.SHUT_WR)

    def credit(self, seconds: float) -> None:
        """Reduce the lag, but not below 0, so a fast start does not excuse a later stall."""
        self._lag_start = min(self._lag_start + seconds, time.monotonic())


def _user_id(client: socket.socket) -> int:
    if not hasattr(socket, "SO_PEERCRED"):
        return -1  # outside Linux the account is unknown, and so has no rights
    credentials = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return struct.unpack("iII", credentials)[1]
