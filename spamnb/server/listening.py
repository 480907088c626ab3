"""Opening the socket that the daemon listens on."""

import ipaddress
import os
import re
import select
import selectors
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spamnb.errors import InputError
from spamnb.server.log import log

_TCP = re.compile(r"(?:\[?([^/]*?)\]?:)?([0-9]+)")
_BACKLOG = 1024


def parse_address(address: str) -> tuple[str, int] | Path:
    """A host and a port, or a Unix socket's path. Without a host, it is the loopback address.

    >>> parse_address("783"), parse_address("[::1]:783"), parse_address("run/spamnb.sock").name
    (('127.0.0.1', 783), ('::1', 783), 'spamnb.sock')
    """
    if (tcp := _TCP.fullmatch(address)) and int(tcp[2]) < 1 << 16:
        return tcp[1] or "127.0.0.1", int(tcp[2])
    if "/" not in address and re.fullmatch(r".*:.*|[0-9.]*|localhost", address):
        raise InputError(f"cannot listen on {address!r}: give HOST:PORT or a socket's path")
    return Path(address)


@contextmanager
def listening(address: str) -> Iterator[socket.socket]:
    place = parse_address(address)
    try:
        listener = _unix(place) if isinstance(place, Path) else _tcp(*place)
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot listen on {address}: {reason}; see --listen") from error
    listener.setblocking(False)
    try:
        yield listener
    finally:
        listener.close()
        if isinstance(place, Path):
            with suppress(OSError):
                place.unlink()


def wake_only_one(selector: selectors.DefaultSelector, listener: socket.socket) -> None:
    """Have a new client wake the first idle worker, whose caches are warm, and not all of them."""
    if sys.platform == "linux":
        with select.epoll.fromfd(os.dup(selector.fileno())) as epoll:
            epoll.unregister(listener)
            epoll.register(listener, select.EPOLLIN | select.EPOLLEXCLUSIVE)


def announce(listener: socket.socket) -> None:
    """Log that clients can connect, and tell systemd, which may be delaying the mail server."""
    if manager := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.sendto(b"READY=1", re.sub("^@", "\0", manager))
    log(f"listening on {_name_of(listener)}")


def _name_of(listener: socket.socket) -> str:
    if listener.family == socket.AF_UNIX:
        return listener.getsockname()
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _tcp(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        log("other hosts can connect, and the protocol has no passwords or encryption")
    return listener


def _unix(path: Path) -> socket.socket:
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:  # a daemon was killed, and left it behind
                path.unlink()
    listener = socket.create_server(str(path), family=socket.AF_UNIX, backlog=_BACKLOG)
    path.chmod(0o666)  # as open as a loopback port; what a client may do depends on its account
    return listener
