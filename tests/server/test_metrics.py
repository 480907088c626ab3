"""`serve --metrics`"""

import os
import re
from urllib.request import urlopen

from bench.serving import Daemon, request, tell
from spamnb.server.metrics import Metrics
from tests.integration.manual import SPAM


def test_the_daemon_exposes_what_its_workers_did_on_loopback(tmp_path):
    with Daemon(tmp_path, "--allow-learn", "--workers", 2, "--metrics", 0) as daemon:
        for raw in [request("CHECK", SPAM)] * 3 + [tell(SPAM, "spam"), b"nonsense\r\n\r\n"]:
            daemon.ask(raw)
        port = re.search(r"metrics are on port (\d+) of 127.0.0.1", daemon.log())[1]
        with urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            lines = response.read().decode().splitlines()
    assert {
        'spamnb_requests_total{outcome="ok"} 4.0',
        'spamnb_requests_total{outcome="refused"} 1.0',
        'spamnb_verdicts_total{verdict="spam"} 3.0',
        'spamnb_training_total{outcome="new"} 1.0',
        "spamnb_request_duration_seconds_count 5.0",
    } <= {*lines}
    assert daemon.process.returncode == 0


def test_processes_that_count_at_once_lose_nothing():
    metrics, events = Metrics(), ["ham"] * 1000
    child = os.fork()
    for _ in range(300):
        metrics.count(events)
    if not child:
        os._exit(0)
    os.waitpid(child, 0)
    assert metrics.registry.get_sample_value("spamnb_verdicts_total", {"verdict": "ham"}) == 600_000
