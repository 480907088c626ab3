"""The daemon's first process: it starts the workers, replaces any that dies, and stops them."""

import gc
import os
import signal
import socket
import sys
import time

import numpy as np

from spamnb.filter import SpamFilter
from spamnb.server.config import Config
from spamnb.server.listening import announce, listening
from spamnb.server.log import log
from spamnb.server.models import RequiredPaths
from spamnb.server.worker import GRACE_SECONDS, Worker

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_RESTART_SECONDS = 0.5  # so that a worker that cannot start does not take a core


def serve(config: Config, address: str) -> None:
    """Serve until SIGTERM or SIGINT. Those two, SIGHUP and SIGCHLD stay blocked afterwards."""
    users = config.access.users
    # A damaged model is an error now, and what scoring loads is loaded once for all the workers.
    with SpamFilter(config.model, starter=config.starter) as site:
        site.classify(b"Content-Type: text/html\n\n<p>warming up</p>")
        status = site.status()
        places = [(site.storage.file, status.model), (users, str(users))]
        required = RequiredPaths({path: name for path, name in places if path})
    _fill_buffer_cache()
    gc.freeze()
    signals = {*_STOP_SIGNALS, signal.SIGCHLD, signal.SIGHUP}
    signal.signal(signal.SIGCHLD, lambda *_: None)  # an ignored signal need not reach sigwait
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)

    stop_pipe = os.pipe()
    with listening(address) as listener:
        workers = {_start(config, listener, stop_pipe, required) for _ in range(config.workers)}
        log(f"the model in {status.model} has learnt {status.spam} spam and {status.ham} ham")
        announce(listener)
        while signal.sigwait(signals) not in _STOP_SIGNALS:
            for worker in _exited(workers):
                log(f"worker {worker} has died; starting another")
                time.sleep(_RESTART_SECONDS)
                workers.remove(worker)
                workers.add(_start(config, listener, stop_pipe, required))
    os.close(stop_pipe[1])
    _wait_for(workers)
    log("stopped")


def _fill_buffer_cache() -> None:
    """numpy keeps seven freed buffers of each size under 1 KB, for good.

    Allocated as needed, they pin pages all over a worker's heap, which then grows for hours.
    """
    buffers = [np.empty(size, np.uint8) for size in range(1024) for _ in range(7)]
    buffers.clear()


def _start(
    config: Config, listener: socket.socket, stop_pipe: tuple[int, int], required: RequiredPaths
) -> int:
    """Fork a worker. It stops when the pipe closes, and so also if this process is killed."""
    if worker := os.fork():
        return worker
    try:
        os.close(stop_pipe[1])
        Worker(config, listener, stop_pipe[0], required).run()
        os._exit(0)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def _exited(workers: set[int]) -> set[int]:
    return {worker for worker in workers if os.waitpid(worker, os.WNOHANG)[0]}


def _wait_for(workers: set[int]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS + 2
    while (workers := workers - _exited(workers)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for worker in workers:  # a transaction that this cuts short is rolled back
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)
