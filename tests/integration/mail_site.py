"""A mail server that follows docs/site.md, in a folder of its own. Only the paths are changed.

What is here is what the page assumes: virtual users, and a substitute for systemd.
"""

import os
import re
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from email import message_from_bytes
from pathlib import Path

from imapclient import IMAPClient

from bench.serving import wait_for
from tests.integration.manual import ROOT, files_in, recipes, section
from tests.integration.postfix import UNPACKED, Postfix

DEBIAN_13 = UNPACKED / "debian13"
PASSWORD = "correct-horse"
PATHS = re.compile(r"(?<![\w.])/(?=etc/|var/|run/spamnb|usr/local/)")

DOVECOT = """
base_dir = {folder}/run/dovecot
state_dir = {folder}/run/dovecot
log_path = {folder}/dovecot.log
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
first_valid_uid = 1
mail_fsync = never
sendmail_path = /bin/false
postmaster_address = postmaster@example.org
namespace inbox {{
  inbox = yes
  mailbox Junk {{
    special_use = \\Junk
    auto = create
  }}
  mailbox Trash {{
    auto = create
  }}
}}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
"""
VERSIONS = {
    "2.3": """
mail_location = maildir:~/Maildir
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = passwd-file
  args = {folder}/users
}}
""",
    "2.4": """\
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~/Maildir
passwd_file_path = {folder}/users
sieve_script personal {{
  path = ~/sieve
  active_path = ~/.dovecot.sieve
}}
passdb passwd-file {{
}}
userdb passwd-file {{
}}
""",
}
# Each address that starts with "all-" is an alias of two users, and one with "info-" of one.
ALIASES = """\
virtual_alias_maps = regexp:{
  { /^all-(.*)@/ ann-$$1@example.org, ann-$$1@example.net }, { /^info-(.*)@/ ann-$$1@example.net } }
"""
MAILBOXES = [(name, domain) for name in ("ann", "bob") for domain in ("example.org", "example.net")]


class Site:
    def __init__(self, folder, version, spamnb, stack):
        self.folder, self.version, self._stack = folder, version, stack
        self.chroot = ["chroot", str(DEBIAN_13)] if version == "2.4" else []
        self.config, self.daemon = folder / "etc/dovecot/dovecot.conf", None
        self._names = [secrets.token_hex(4) for _ in range(30)]
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        for name in ("var/vmail", "run/spamnb"):
            (folder / name).mkdir(parents=True)
            shutil.chown(folder / name, "vmail")
        self._write_base(spamnb)
        for heading in ("The daemon", f"Dovecot {version}", "The scripts", "The nightly job"):
            self.write_files(heading)
        self.postfix = Postfix(folder / "var/spool", ALIASES + recipes("site.md", "Postfix")[0])
        (folder / "var/spool/postfix").symlink_to("queue")

    def _write_base(self, spamnb):
        users = [f"{name}-{n}@{domain}" for n in self._names for name, domain in MAILBOXES]
        self.write(
            "/users",
            "".join(
                f"{user}:{{PLAIN}}{PASSWORD}:vmail:vmail::/var/vmail/{user}::\n"
                for user in [*users, "trap@example.org"]
            ),
        )
        settings = (VERSIONS[self.version] + DOVECOT).format(folder=self.folder, port=self.port)
        self.write("/etc/dovecot/dovecot.conf", f"{settings}!include conf.d/*.conf\n")
        shims = {
            tool: shlex.join([*self.chroot, f"/usr/bin/{tool}", "-c", str(self.config)])
            for tool in ("doveadm", "sievec")
        }
        for name, command in (shims | {"spamnb": spamnb, "systemctl": "true"}).items():
            self.write(f"/usr/local/bin/{name}", f'#!/bin/sh\nexec {command} "$@"\n').chmod(0o755)

    def local(self, text):
        return PATHS.sub(f"{self.folder}/", text)

    def write(self, name, text):
        path = self.folder / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.local(text))
        return path

    def write_files(self, heading):
        files = files_in(section("site.md", heading))
        assert files
        for name, text in files.items():
            self.write(name, text)

    def run(self, commands):
        """As root, and in the site's folder."""
        path = self.local("/usr/local/sbin:/usr/local/bin:") + "/usr/sbin:/usr/bin"
        shell = ["bash", "-eo", "pipefail", "-c", self.local(commands)]
        done = subprocess.run(
            shell, env={"PATH": path}, cwd=self.folder, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def start(self):
        command = [*self.chroot, "/usr/sbin/dovecot", "-F", "-c", self.config]
        dovecot = subprocess.Popen(command, start_new_session=True)
        self._stack.callback(_kill, dovecot)
        wait_for((self.postfix.queue / "private/dovecot-lmtp").exists, 20)
        self._stack.enter_context(self.postfix.running())
        self.run(recipes("site.md", "Start it")[0])
        self._stack.callback(self.stop_daemon)
        self.start_daemon()

    def start_daemon(self):
        """As systemd would, from the unit, its drop-in and its environment file."""
        drop_in = self.folder / "etc/systemd/system/spamnb.service.d/site.conf"
        unit = self.local((ROOT / "contrib/spamnb.service").read_text()) + drop_in.read_text()
        settings = re.findall(r"^(\w+)=-?(.*)", unit, re.MULTILINE)
        environment = dict(value.split("=") for name, value in settings if name == "Environment")
        last = dict(settings)
        script = f"umask {last['UMask']}; . {last['EnvironmentFile']}; exec {last['ExecStart']}"
        with (self.folder / "daemon.log").open("wb") as log:
            self.daemon = subprocess.Popen(
                ["/bin/sh", "-c", script],
                env=environment,
                cwd="/",
                user=last["User"],
                group=last["User"],
                extra_groups=[],
                stderr=log,
                start_new_session=True,
            )
        wait_for(lambda: "listening on" in self.daemon_log() or self.daemon.poll() is not None)
        assert self.daemon.poll() is None, self.daemon_log()

    def stop_daemon(self):
        self.daemon.terminate()
        self.daemon.wait(30)

    def daemon_log(self):
        return (self.folder / "daemon.log").read_text()

    def dovecot_log(self):
        return (self.folder / "dovecot.log").read_text(errors="replace")

    def new_users(self):
        """Ann and Bob, at each of the two domains. They have had no mail."""
        name = self._names.pop()
        return [User(self, f"{first}-{name}@{domain}") for first, domain in MAILBOXES]

    def send(self, message, *recipients):
        """Return once Postfix has delivered it to them all."""
        before = len(self.postfix.log())
        self.postfix.send(message, *map(str, recipients))
        wait_for(lambda: re.search(": removed|status=(?!sent)", self.postfix.log()[before:]), 30)
        assert ": removed" in self.postfix.log()[before:], self.postfix.log() + self.dovecot_log()


class User:
    def __init__(self, site, address):
        self.site, self.address = site, address
        self.home = site.folder / "var/vmail" / address
        self.model = site.folder / "var/lib/spamnb/users" / address

    def __str__(self):
        return self.address

    @contextmanager
    def client(self, folder="INBOX"):
        with IMAPClient("127.0.0.1", self.site.port, ssl=False, timeout=60) as client:
            client.login(self.address, PASSWORD)
            client.select_folder(folder)
            yield client

    def mail(self, folder):
        with self.client(folder) as client:
            return [
                each[b"BODY[]"] for each in client.fetch(client.search(), "BODY.PEEK[]").values()
            ]

    def verdicts(self, folder):
        """Of each message, the labels in all its X-Spamnb-Verdict fields."""
        headers = (message_from_bytes(raw) for raw in self.mail(folder))
        fields = (header.get_all("X-Spamnb-Verdict", []) for header in headers)
        return [" ".join(field.split(";")[0] for field in each) for each in fields]

    def folders(self):
        return self.verdicts("INBOX"), self.verdicts("Junk")

    def move_all(self, folder, destination):
        with self.client(folder) as client:
            client.move(client.search(), destination)


def _kill(process):
    """With its children, which would otherwise outstay it by some seconds."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def running_site(version, spamnb):
    with ExitStack() as stack:
        root = DEBIAN_13 if version == "2.4" else Path("/")
        real = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=root / "tmp")))
        real.chmod(0o755)
        folder = "/tmp" / Path(real.name)
        if folder != real:  # so that each path is the same inside Debian 13's root and outside it
            folder.symlink_to(real)
            stack.callback(folder.unlink)
        site = Site(folder, version, spamnb, stack)
        try:
            site.start()
            yield site
        finally:
            print(site.postfix.log(), site.dovecot_log(), file=sys.stderr)
