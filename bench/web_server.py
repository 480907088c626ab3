"""Starting `spamnb web` and talking to it, for the benchmarks and the tests."""

import json
import os
import re
import subprocess
import sys
import tempfile
from http.client import HTTPConnection
from typing import NamedTuple

TOKEN = "a-token-for-testing"


class Reply(NamedTuple):
    status: int
    headers: object
    text: str

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.text)


class WebServer:
    """On a free port of the loopback address. With `token=""` it makes its own."""

    def __init__(self, model, *options, token=TOKEN):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115 (closed in __exit__)
        command = [sys.executable, "-m", "spamnb", "web", "--model", model]
        self.process = subprocess.Popen(
            [*map(str, command), "--listen", "127.0.0.1:0", *map(str, options)],
            env=os.environ | {"SPAMNB_TOKEN": token},
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        self.greeting = self.process.stdout.readline()
        if not (found := re.search(r"(http://[\d.]+:(\d+))/(?:\?token=(\S+))?", self.greeting)):
            raise RuntimeError(self.log())
        self.url, self.address = found[1], ("127.0.0.1", int(found[2]))
        self.token = token or found[3]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=30)
        self._log.close()

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def ask(self, method, path, body=None, **headers):
        """With the token. A header that is given as None is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        sent = {name.replace("_", "-"): value for name, value in headers.items() if value}
        connection = HTTPConnection(*self.address, timeout=60)
        try:
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, **headers):
        return self.ask("GET", path, **headers)

    def post(self, path, body, **headers):
        """Bytes go as a message, and anything else as JSON."""
        if isinstance(body, bytes):
            return self.ask("POST", path, body, **{"Content_Type": "message/rfc822"} | headers)
        return self.ask("POST", path, json.dumps(body), Content_Type="application/json", **headers)
