"""Running a command, and taking its time and memory."""

import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import click


@dataclass
class Timing:
    wall: float
    cpu: float
    memory: int = 0  # the peak of all the processes together, counting shared pages once


def run(command, watch_memory=False):
    quiet = subprocess.DEVNULL
    start = time.perf_counter()
    process = subprocess.Popen(command, shell=True, stdout=quiet, stderr=quiet)
    peaks, done = [0], threading.Event()

    def watch():
        while watch_memory and not done.wait(0.25):
            peaks.append(memory_of(process.pid))

    threading.Thread(target=watch).start()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    done.set()
    if process.returncode:
        raise click.ClickException(f"{command} failed")
    return Timing(wall, usage.ru_utime + usage.ru_stime, max(peaks))


def memory_of(pid):
    try:
        own = re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # it has just ended
        return 0
    return (1024 * int(own[1]) if own else 0) + sum(map(memory_of, children))
