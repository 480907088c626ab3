"""The daemon over many requests, with slow, silent and malformed clients among them.

    python bench/soak.py [--requests 100000] [--tcp]

It starts a daemon of its own, checks each answer against the library's, and prints a Markdown
table. The status is 1 after a wrong answer, a worker's death, or memory that grew.
"""

import argparse
import random
import re
import socket
import sys
import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from serving import Daemon, connect, reply_on, request

from spamnb import SpamFilter
from spamnb.mail.sources import read_source

WRITTEN = Path(__file__).parents[1] / "corpora/written"
CLIENTS, ROUNDS, TIMEOUT = 32, 10, 2
MAX_GROWTH = 1.05  # from the most in the first third of the run to the least in the last
SHARES = {"ordinary": 930, "malformed": 40, "vanishing": 15, "slow": 12, "silent": 3}


class Clients:
    """Each method plays one kind of client, and returns whether the daemon did right by it."""

    def __init__(self, daemon, verdicts):
        self.daemon, self.verdicts, self.messages = daemon, verdicts, list(verdicts)

    def play(self, seed):
        chance = random.Random(seed)
        [kind] = chance.choices(list(SHARES), list(SHARES.values()))
        try:
            return kind, getattr(self, kind)(chance, chance.choice(self.messages))
        except OSError:
            return kind, False

    def ordinary(self, chance, message):
        if chance.random() < 0.1:
            raw = request("PROCESS", zlib.compress(message), Compress="zlib")
        else:
            raw = request("PROCESS", message)
        return self.is_right(message, self.daemon.ask(raw))

    def slow(self, chance, message):
        raw, client = request("PROCESS", message), connect(self.daemon.address)
        step = len(raw) // chance.randint(2, 8)
        for at in range(0, len(raw), step):
            client.sendall(raw[at : at + step])
            time.sleep(0.01)
        return self.is_right(message, reply_on(client))

    def silent(self, chance, message):
        client = connect(self.daemon.address)
        client.sendall(request("CHECK", message)[: chance.choice([0, 10, 100])])
        return reply_on(client).startswith(b"SPAMD/1.0 75 ")

    def vanishing(self, chance, message):
        with connect(self.daemon.address) as client:
            client.sendall(request("PROCESS", message)[: chance.choice([0, 50, None])])
            client.shutdown(socket.SHUT_RDWR)
        return True  # what could go wrong shows in the others' answers, and in memory

    def malformed(self, chance, message):
        raw = chance.choice(
            [
                chance.randbytes(chance.randint(1, 20_000)),
                message,
                request("CHECK", message)[:-5],
                request("CHECK", message, Compress="zlib"),
                request("CHECK", message, Content_length="many"),
                b"CHECK SPAMC/1.5\r\nContent-length: 999999999999\r\n\r\n",
            ]
        )
        return bool(re.fullmatch(rb"SPAMD/1.0 (65|76) .*\r\n", self.daemon.ask(raw)))

    def is_right(self, message, reply):
        head, _, body = reply.partition(b"\r\n\r\n")
        said = re.search(rb"X-Spamnb-Verdict: (\w+); probability=(.*)", body)
        verdict = self.verdicts[message]
        return bool(
            said
            and said[1].decode() == verdict.label
            and abs(float(said[2]) - verdict.probability) < 1e-5
            and (b"Spam: True" in head) == (verdict.label == "spam")
            and re.sub(rb"(?m)^X-Spam.*\n", b"", body) == message
        )


def train(model):
    """Learn half of the written mail, and return the library's verdict on all of it."""
    messages = []
    with SpamFilter(model) as spam_filter:
        for label in ("spam", "ham"):
            mail = [found.raw for found in read_source(str(WRITTEN / f"{label}.mbox"))]
            spam_filter.partial_fit(mail[::2], [label] * len(mail[::2]))
            messages += [*mail, mail[0] * 1000]
        return dict(zip(messages, spam_filter.classify_many(messages), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--tcp", action="store_true", help="on loopback, not a Unix socket")
    arguments = parser.parse_args()

    outcomes, memory = Counter(), []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(CLIENTS) as pool:
        verdicts = train(f"{folder}/model")
        options = ["--model", f"{folder}/model", "--timeout", TIMEOUT]
        with Daemon(folder, *options, tcp=arguments.tcp) as daemon:
            clients, start = Clients(daemon, verdicts), time.monotonic()
            answers = pool.map(clients.play, range(arguments.requests))
            for number, outcome in enumerate(answers, 1):
                outcomes[outcome] += 1
                if number % max(1, arguments.requests // ROUNDS) == 0:
                    memory.append(daemon.megabytes("RssAnon"))  # mapped files are not growth
            seconds = time.monotonic() - start
        deaths = daemon.log().count("has died")

    wrong = sum(outcomes[kind, False] for kind in SHARES)
    kinds = ", ".join(f"{outcomes[kind, True]:,} {kind}" for kind in SHARES)
    print("| Soak | |\n|---|---|")
    print(f"| Requests | {arguments.requests:,} in {seconds:.0f} s |")
    print(f"| Handled rightly | {kinds} |")
    print(f"| Wrong answers | {wrong} |")
    print(f"| Workers that died | {deaths} |")
    print(
        f"| MB of anonymous memory, at each tenth | {', '.join(f'{size:.0f}' for size in memory)} |"
    )
    grew = min(memory[-(ROUNDS // 3) :]) > MAX_GROWTH * max(memory[: ROUNDS // 3])
    return bool(wrong or deaths or grew or daemon.process.returncode)


if __name__ == "__main__":
    sys.exit(main())
