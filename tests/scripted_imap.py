"""A proxy in front of a test's Dovecot, for the replies that Dovecot cannot give.

with scripted(box.server) as proxy:
    proxy.answer(r"UID FETCH .*BODY", "NO Request is throttled.", after=2)
    read(f"{proxy.url(box)}/INBOX")
    assert proxy.count("UID FETCH") == 4
"""

import asyncio
import math
import re
import ssl
import threading
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tests.dovecot import LOOPBACK

MICROSOFT_THROTTLING = "NO Request is throttled. Suggested Backoff Time: 299000 milliseconds"
GMAIL_BYE = "* BYE [OVERQUOTA] Account exceeded command or bandwidth limits."
_LITERAL = re.compile(rb"\{(\d+)\}\r\n$")


@dataclass
class Rule:
    command: str  # a pattern for the start of a command, without its tag
    reply: str | None  # with None, the connection drops
    forward: bool  # whether Dovecot still carries the command out
    after: int
    times: float
    when: Callable[[], bool]


class Proxy:
    """Its attributes and rules may be changed at any time."""

    def __init__(self, server, tls):
        self.server, self.tls = server, tls
        self.greeting = "* OK Ready"  # without capabilities, so that every client asks for them
        self.commands = []  # without their tags
        self.cleartext = b""  # all that was sent without TLS
        self.connections = 0
        self.rules, self.rewrites = [], []
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(server.certificate, server.folder / "key.pem")

    def url(self, box):
        scheme = "imaps" if self.tls == "implicit" else "imap"
        return f"{scheme}://{box.user}@127.0.0.1:{self.port}"

    def answer(self, command, reply, *, forward=False, after=0, times=math.inf, when=lambda: True):
        """Give this reply to a command, once it has been let through `after` times.

        A reply gets the command's tag, unless it is a `* BYE`. That, or None, ends the connection.
        With `forward`, Dovecot carries the command out, and only its last line is replaced.
        """
        self.rules.append(Rule(command, reply, forward, after, times, when))

    def rewrite(self, pattern, replacement):
        """Substitute in each line that Dovecot sends, but not in messages."""
        self.rewrites.append((pattern, replacement))

    def count(self, command):
        return sum(bool(re.match(command, each)) for each in self.commands)

    def _rule_for(self, command):
        for rule in self.rules:
            if re.match(rule.command, command) and rule.times > 0 and rule.when():
                rule.after -= 1
                if rule.after < 0:
                    rule.times -= 1
                    return rule
        return None

    async def _serve(self, reader, writer):
        self.connections += 1
        context = ssl.create_default_context(cafile=self.server.certificate)
        far_reader, far_writer = await asyncio.open_connection(
            "127.0.0.1", self.server.port, ssl=context, limit=1 << 24
        )
        forwarded = {}  # the rules that wait for Dovecot's reply, by tag
        relays = [
            asyncio.create_task(self._relay_commands(reader, writer, far_writer, forwarded)),
            asyncio.create_task(self._relay_replies(far_reader, writer, forwarded)),
        ]
        with suppress(OSError, asyncio.CancelledError, asyncio.IncompleteReadError):
            await next(asyncio.as_completed(relays))
        for relay in relays:
            relay.cancel()
        writer.close()
        far_writer.transport.abort()

    async def _relay_commands(self, reader, writer, far_writer, forwarded):
        while line := await reader.readline():
            if not writer.get_extra_info("ssl_object"):
                self.cleartext += line
            tag, _, command = line.decode().strip().partition(" ")
            if command:  # and not the DONE of IDLE, or the secret of AUTHENTICATE
                self.commands.append(command)
            rule = command and self._rule_for(command)
            if rule and not rule.forward:
                if not _reply(writer, tag, rule):
                    return
            elif command == "STARTTLS" and self.tls == "starttls":
                writer.write(f"{tag} OK Begin\r\n".encode())
                await writer.start_tls(self.context)
            else:
                forwarded[tag] = rule
                far_writer.write(line)

    async def _relay_replies(self, far_reader, writer, forwarded):
        await far_reader.readline()
        writer.write(f"{self.greeting}\r\n".encode())
        while line := await far_reader.readline():
            tag = line.partition(b" ")[0].decode()
            if rule := forwarded.pop(tag, None):
                if not _reply(writer, tag, rule):
                    return
                continue
            if self.tls == "starttls" and not writer.get_extra_info("ssl_object"):
                line = line.replace(b"* CAPABILITY ", b"* CAPABILITY STARTTLS ")
            for pattern, replacement in self.rewrites:
                line = re.sub(pattern, replacement, line)
            writer.write(line)
            if literal := _LITERAL.search(line):
                writer.write(await far_reader.readexactly(int(literal[1])))
            await writer.drain()


def _reply(writer, tag, rule):
    """Return whether the connection goes on."""
    if rule.reply is None:
        return False
    is_bye = rule.reply.startswith("* BYE")
    writer.write(f"{rule.reply}\r\n".encode() if is_bye else f"{tag} {rule.reply}\r\n".encode())
    return not is_bye


@contextmanager
def scripted(server, tls="implicit"):
    """A proxy on loopback, with the server's certificate. `tls` may also be "starttls" or None."""
    proxy, ready = Proxy(server, tls), threading.Event()

    async def serve():
        proxy.loop, proxy.stop = asyncio.get_running_loop(), asyncio.Event()
        context = proxy.context if tls == "implicit" else None
        listener = await asyncio.start_server(proxy._serve, *LOOPBACK, ssl=context)
        proxy.port = listener.sockets[0].getsockname()[1]
        ready.set()
        await proxy.stop.wait()
        listener.close()

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    assert ready.wait(30)
    try:
        yield proxy
    finally:
        proxy.loop.call_soon_threadsafe(proxy.stop.set)
        thread.join(30)
