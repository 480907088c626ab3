"""Copying a message from standard input to standard output, even after an error.

This imports only the standard library, so that it works in a damaged installation too.
"""

import fcntl
import os
import select
import signal
import termios
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain

_BLOCK_BYTES = 1 << 18
_TIMEOUT_SECONDS = 1

MAY_BE_PIPED = "its output would replace a piped message; if there is none, add </dev/null"


def relay(
    mark: Callable[[bytes], bytes],
    limit: int,
    timeout: float = 0,
    fallback: Callable[[bytes], bytes] = bytes,
) -> None:
    """Write out `mark(message)`, or if that fails the message as it came.

    Of a message over `limit` bytes, `mark` gets a little more than that, and the rest follows.
    If `mark` takes over `timeout` seconds, `fallback` is used, and the process exits with 0.
    """
    blocks: list[bytes] = []
    size = 0

    def write(start: Iterable[bytes]) -> None:
        _write(chain(start, _stdin_blocks() if size > limit else ()))

    try:
        for block in _stdin_blocks():
            blocks.append(block)
            if (size := size + len(block)) > limit:
                break
        blocks = [b"".join(blocks)]
        with _exit_after(timeout, lambda: write([fallback(blocks[0])])):
            marked = mark(blocks[0])
        blocks = [marked]
    finally:
        write(blocks)


def copy_remaining_stdin() -> None:
    """After a failure, write out whatever was not yet taken from standard input."""
    with suppress(OSError):
        if not os.isatty(0):
            _write(_stdin_blocks())


def stdin_may_hold_message() -> bool:
    """Whether standard input may hold a message, which a status of 0 would lose.

    A pipe that stays open and silent may, since its writer can be slow. It is then closed, so that
    nothing waits for it, and a writer learns that its message was not taken.
    """
    with suppress(OSError):
        if os.isatty(0):
            return False
        if select.select([0], [], [], _TIMEOUT_SECONDS)[0]:
            return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        return True
    return False


@contextmanager
def _exit_after(seconds: float, on_timeout: Callable[[], None]) -> Iterator[None]:
    """On a timeout, exit the process. Raising would wait for the slow code to clean up."""

    def expire(*_: object) -> None:
        try:
            on_timeout()
            os._exit(0)
        finally:
            os._exit(os.EX_TEMPFAIL)

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)  # 0 sets none
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _stdin_blocks() -> Iterator[bytes]:
    return iter(partial(os.read, 0, _BLOCK_BYTES), b"")


def _write(blocks: Iterable[bytes]) -> None:
    # A writer of our own: with PYTHONUNBUFFERED, sys.stdout.buffer may write only a part.
    with open(1, "wb", closefd=False) as output:
        output.writelines(blocks)
