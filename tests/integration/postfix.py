"""A real Postfix, as CI unpacks it: on loopback, and with no way to send mail out."""

import shutil
import smtplib
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from bench.serving import wait_for

UNPACKED = Path("/opt/spamnb-mail-servers")
POSTFIX = UNPACKED / "postfix/usr"
MASTER = str(POSTFIX / "lib/postfix/sbin/master")

MAIN = """\
compatibility_level = 3.6
myhostname = mail.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
smtpd_peername_lookup = no
queue_directory = {folder}/queue
data_directory = {folder}/data
daemon_directory = {postfix}/lib/postfix/sbin
shlib_directory = {postfix}/lib/postfix
meta_directory = {folder}
import_environment = MAIL_CONFIG LD_LIBRARY_PATH
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
mydestination =
local_header_rewrite_clients =
alias_maps =
default_transport = virtual
"""
SERVICES = """\
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
proxymap unix - - n - - proxymap
virtual unix - n n - - virtual
lmtp unix - - n - - lmtp
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


class Postfix:
    def __init__(self, folder, settings):
        self.folder, self.queue = folder, folder / "queue"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        for name in ("pid", "public", "private", "incoming", "active", "deferred", "../data"):
            (self.queue / name).mkdir(parents=True)
            shutil.chown(self.queue / name, "postfix")
        (folder / "main.cf").write_text(MAIN.format(folder=folder, postfix=POSTFIX) + settings)
        (folder / "master.cf").write_text(SERVICES.format(port=self.port))

    @contextmanager
    def running(self):
        environment = {"LD_LIBRARY_PATH": str(POSTFIX / "lib/postfix")}
        command = [MASTER, "-c", self.folder]
        with subprocess.Popen(command, env=environment, start_new_session=True) as process:
            try:
                wait_for((self.queue / "public/postlog").exists, 20)
                yield self
            finally:
                process.terminate()

    def send(self, message, *recipients):
        with smtplib.SMTP("127.0.0.1", self.port, "example.org", timeout=60) as client:
            client.sendmail("sender@example.com", recipients, message.replace(b"\n", b"\r\n"))

    def log(self):
        return (self.folder / "log").read_text() if (self.folder / "log").exists() else ""
