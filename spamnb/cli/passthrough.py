"""Standard input to standard output, whatever goes wrong in between.

This imports only the standard library, so that it works in a damaged installation too.
"""

import fcntl
import os
import termios
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

_BLOCK_BYTES = 1 << 18


def relay(mark: Callable[[bytes], bytes], limit: int) -> None:
    """Write out `mark(message)`, or if that fails the message as it came.

    Of a message over `limit` bytes, `mark` gets a little more than that, and the rest follows.
    """
    blocks, size = [], 0
    try:
        for block in _unread():
            blocks.append(block)
            if (size := size + len(block)) > limit:
                break
        blocks = [b"".join(blocks)]
        blocks = [mark(blocks[0])]
    finally:
        _write(chain(blocks, _unread() if size > limit else ()))


def pass_on_unread() -> None:
    """After a failure, write out whatever was not yet taken from standard input."""
    with suppress(OSError):
        if not os.isatty(0):
            _write(_unread())


def is_unread_waiting() -> bool:
    """Whether a pipe or a file on standard input holds bytes now. This never waits for any."""
    with suppress(OSError):
        return not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    return False


def _unread() -> Iterator[bytes]:
    return iter(partial(os.read, 0, _BLOCK_BYTES), b"")


def _write(blocks: Iterable[bytes]) -> None:
    # A writer of our own: with PYTHONUNBUFFERED, sys.stdout.buffer may write only a part.
    with open(1, "wb", closefd=False) as output:
        output.writelines(blocks)
