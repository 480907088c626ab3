"""The web server beside the daemon and bulk `classify`, and its pages on a full history.

    python -m bench.web STREAM [--messages 20000] [--history 100000]

STREAM is a folder with an `index` of `spam PATH` and `ham PATH` lines. The model learns every
other message, and is timed on copies of the rest. Prints a Markdown table.
"""

import argparse
import selectors
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

from bench.serving import Daemon, connect, request
from bench.web_server import WebServer
from spamnb import SpamFilter
from spamnb.batching import batched

CLIENTS, BATCH = 16, 1000
ENVELOPE = b"From - Mon Jan  5 10:00:00 2026\n"
PAGES = {
    "Review": "/",
    "Review, page 100": "/?page=100",
    "Search for a common word": "/?q=the",
    "Search that finds nothing": "/?q=qzqzqz",
    "Why": "/message/1",
    "Overview": "/overview",
}


def seconds_under_load(address, requests, is_answer, keep_alive=False):
    """To answer all the requests, with `CLIENTS` of them open at any time."""
    waiting, idle, start = iter(requests), [], time.perf_counter()
    with selectors.DefaultSelector() as selector:
        while True:
            for raw in islice(waiting, CLIENTS - len(selector.get_map())):
                client = idle.pop() if idle else connect(address)
                client.sendall(raw)
                selector.register(client, selectors.EVENT_READ, bytearray())
            if not selector.get_map():
                return time.perf_counter() - start
            for key, _ in selector.select():
                key.data.extend(chunk := key.fileobj.recv(4000))
                assert chunk, key.data
                if is_answer(key.data):
                    selector.unregister(key.fileobj)
                    idle.append(key.fileobj) if keep_alive else key.fileobj.close()


def rates(folder, messages):
    model, count = folder / "model", len(messages)
    mboxes = [
        b"".join(ENVELOPE + each.replace(b"\nFrom ", b"\n>From ") + b"\n" for each in some)
        for some in batched(messages, BATCH, 30e6, len)
    ]
    (folder / "mbox").write_bytes(b"".join(mboxes))
    classify = [sys.executable, "-m", "spamnb", "classify", "--model", model, folder / "mbox"]
    start = time.perf_counter()
    subprocess.run(classify, stdout=subprocess.DEVNULL, check=True)
    bulk = count / (time.perf_counter() - start)

    with Daemon(folder, "--model", model) as daemon:
        checks = (request("CHECK", message) for message in messages)
        spamd = count / seconds_under_load(daemon.address, checks, lambda got: b"Spam: " in got)

    with WebServer(model) as server:
        head = (
            "POST /api/classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: message/rfc822\r\n"
            f"Authorization: Bearer {server.token}\r\nContent-Length: %d\r\n\r\n"
        ).encode()
        server.post("/api/classify", mboxes[0], Content_Type="application/mbox")  # start workers
        for keep_alive, how in [(True, "keeping their connections"), (False, "connecting anew")]:
            posts = (head % len(message) + message for message in messages)
            rate = count / seconds_under_load(
                server.address, posts, lambda got: got.endswith(b'"source":"-"}'), keep_alive
            )
            beside = f"{rate / spamd:.0%} of the daemon's {spamd:,.0f}"
            yield f"{CLIENTS} clients, {how}", f"{rate:,.0f} messages/s, {beside}"
        start = time.perf_counter()
        replies = [server.post("/api/classify", m, Content_Type="application/mbox") for m in mboxes]
        rate = count / (time.perf_counter() - start)
        assert sum(len(reply.json) for reply in replies) == count
        beside = f"{rate / bulk:.0%} of `classify`'s {bulk:,.0f}"
        yield f"One client, batches of {BATCH:,}", f"{rate:,.0f} messages/s, {beside}"


def page_times(model, messages, count):
    now = time.time()
    with SpamFilter(model) as spam_filter:
        for day, some in enumerate(batched(islice(messages, count), count // 29 + 1)):
            with patch("time.time", return_value=now - (28 - day) * 86400):
                spam_filter.history.record(some)
    with WebServer(model) as server:
        for name, path in PAGES.items():
            times = []
            for _ in range(11):
                start = time.perf_counter()
                assert server.get(path).status == 200
                times.append(1000 * (time.perf_counter() - start))
            figures = f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f}"
            yield f"{name}, on a history of {count:,}", figures


def copies(messages):
    """Without end, and each a message of its own."""
    for number, message in enumerate(cycle(messages)):
        if message.startswith(b"From "):
            message = message.partition(b"\n")[2]
        yield b"Message-ID: <%d@example.org>\n%b\n%d\n" % (number, message, number)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stream", type=Path)
    parser.add_argument("--messages", type=int, default=20_000, help="0 leaves out the rates")
    parser.add_argument("--history", type=int, default=100_000, help="0 leaves out the pages")
    arguments = parser.parse_args()
    lines = map(str.split, (arguments.stream / "index").read_text().splitlines())
    labelled = [((arguments.stream / path).read_bytes(), label) for label, path in lines]
    unseen = [message for message, _ in labelled[1::2]]

    print(f"| {arguments.stream.name} | |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with SpamFilter(folder / "model") as spam_filter:
            list(spam_filter.learn_stream(labelled[::2]))
        for wanted, rows in [
            (arguments.messages, rates(folder, [*islice(copies(unseen), arguments.messages)])),
            (arguments.history, page_times(folder / "model", copies(unseen), arguments.history)),
        ]:
            for row in rows if wanted else ():
                print("| {} | {} |".format(*row), flush=True)


if __name__ == "__main__":
    main()
