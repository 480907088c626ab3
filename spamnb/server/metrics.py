"""Counts of requests for Prometheus, which forked workers share."""

import fcntl
import mmap
import signal
import tempfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

from spamnb.errors import InputError
from spamnb.server.listening import parse_address
from spamnb.server.log import log

_OUTCOMES = ("ok", "refused", "failed")
_CHANGES = ("new", "known", "relabelled", "forgotten", "unknown")
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, float("inf"))


class Metrics:
    """Make it before forking. In each process, one thread counts."""

    def __init__(self, verdicts: Sequence[str] = ("spam", "ham", "unsure")) -> None:
        self._verdicts = verdicts
        keys = [*_OUTCOMES, *verdicts, *_CHANGES, *_BUCKETS, "seconds"]
        self._places = {key: place for place, key in enumerate(keys)}
        self._values = memoryview(mmap.mmap(-1, 8 * len(keys))).cast("d")
        # The system releases a lock on a file when its holder is killed.
        self._lock = tempfile.TemporaryFile()  # noqa: SIM115 (open for the life of the server)
        self.registry = CollectorRegistry()
        self.registry.register(self)

    def count_request(self, outcome: str, seconds: float) -> None:
        bucket = _BUCKETS[bisect_left(_BUCKETS, seconds)]
        self._add([(outcome, 1), (bucket, 1), ("seconds", seconds)])

    def count_answer(self, event: str, seconds: float) -> None:
        """Count a request that had at most one verdict, or one outcome of training."""
        self.count_request(event if event in _OUTCOMES else "ok", seconds)
        if event in self._verdicts or event in _CHANGES:
            self.count([event])

    def expose(self, address: str) -> None:
        """Answer HTTP requests for the counts, in a thread that receives no signals."""
        if isinstance(place := parse_address(address), Path):
            raise InputError(f"--metrics takes a port or HOST:PORT, not {address!r}")
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            server, _ = start_http_server(place[1], place[0], self.registry)
        except OSError as error:
            reason = error.strerror
            raise InputError(f"cannot listen on {address}: {reason}; see --metrics") from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        log(f"metrics are on port {server.server_port} of {place[0]}")

    def count(self, events: Iterable[str]) -> None:
        """Count verdicts, or what came of learning and forgetting."""
        self._add([(event, 1) for event in events])

    def collect(self) -> Iterator[Metric]:
        values = dict(zip(self._places, self._values.tolist(), strict=True))
        for name, text, label, keys in (
            ("requests", "Requests answered.", "outcome", _OUTCOMES),
            ("verdicts", "Messages or texts classified.", "verdict", self._verdicts),
            ("training", "Messages or texts sent to be learnt or forgotten.", "outcome", _CHANGES),
        ):
            counter = CounterMetricFamily(f"spamnb_{name}", text, labels=[label])
            for key in keys:
                counter.add_metric([key], values[key])
            yield counter
        edges = [*(str(float(edge)) for edge in _BUCKETS[:-1]), "+Inf"]
        yield HistogramMetricFamily(
            "spamnb_request_duration_seconds",
            "From the start of a request to its answer.",
            list(zip(edges, accumulate(values[edge] for edge in _BUCKETS), strict=True)),
            values["seconds"],
        )

    def _add(self, amounts: Iterable[tuple[object, float]]) -> None:
        fcntl.lockf(self._lock, fcntl.LOCK_EX)
        try:
            for key, amount in amounts:
                self._values[self._places[key]] += amount
        finally:
            fcntl.lockf(self._lock, fcntl.LOCK_UN)
