"""A PostgreSQL server of our own, on a Unix socket in a temporary folder."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

FOLDERS = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
PASSWORD = "s3cret-Pw"


class Server:
    def __init__(self, initdb):
        self._programs = Path(initdb).resolve().parent
        self._numbers = count()
        self.folder = Path(tempfile.mkdtemp(prefix="pg"))
        self.data = self.folder / "data"
        (self.folder / "password").write_text(PASSWORD)
        self._account = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._account:
            shutil.chown(self.folder, self._account)
        options = ["-U", "ann", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-locale"]
        self._run("initdb", "--no-sync", *options)
        with (self.data / "postgresql.conf").open("a") as conf:
            conf.write(f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\n")
            conf.write("port = 5432\nfsync = off\nshared_buffers = 16MB\n")
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "-w", "-l", "log", "start")

    def stop(self):
        self._run("pg_ctl", "-w", "-m", "fast", "stop")

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def hung(self):
        """Its sockets stay open, and nothing answers."""
        with self.connect(self.url("postgres")) as connection:
            others = "SELECT pid FROM pg_stat_activity WHERE datname LIKE 'model%'"
            processes = [pid for (pid,) in connection.execute(others)]
        processes.append(int((self.data / "postmaster.pid").read_text().split()[0]))
        self._signal(processes, signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(processes, signal.SIGCONT)

    def url(self, database):
        return f"postgresql://ann:{PASSWORD}@/{database}?host={self.folder}&port=5432"

    def new_database(self, encoding="UTF8"):
        name = f"model{next(self._numbers)}"
        with self.connect(self.url("postgres")) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
        return self.url(name)

    @staticmethod
    def connect(url):
        return psycopg.connect(url, autocommit=True)

    def _run(self, name, *arguments):
        command = [self._programs / name, "-D", self.data, *arguments]
        subprocess.run(
            command, cwd=self.folder, user=self._account, stdout=subprocess.DEVNULL, check=True
        )

    @staticmethod
    def _signal(processes, number):
        for pid in processes:
            try:
                os.kill(pid, number)
            except ProcessLookupError:
                continue
