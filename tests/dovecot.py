"""A real Dovecot, on loopback, that keeps its mail in a temporary folder and can send none."""

import grp
import os
import pwd
import secrets
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from imapclient import IMAPClient

from spamnb.mail.sources.imap.account import Account
from spamnb.mail.sources.imap.url import ImapUrl

PASSWORD, TOKEN = "correct-hörse", "token-of-the-day"
LOOPBACK = ("127.0.0.1", 0)

CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
protocols = imap lmtp
listen = 127.0.0.1
default_internal_user = {user.pw_name}
default_internal_group = {group}
default_login_user = {login_user}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
mail_max_userip_connections = 50
ssl = required
ssl_cert = <{folder}/certificate.pem
ssl_key = <{folder}/key.pem
sendmail_path = /bin/false
postmaster_address = postmaster@example.org
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
passdb {{
  driver = static
  mechanisms = xoauth2
  args = password={token}
  result_failure = return-fail
}}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user.pw_uid} gid={user.pw_gid} home={folder}/home/%n
}}
namespace inbox {{
  inbox = yes
  separator = /
  {junk}
  mailbox Outgoing {{
    special_use = \\Sent
    auto = create
  }}
  mailbox Trash {{
    auto = create
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
plugin {{
  sieve_max_redirects = 0
}}
!include_try {folder}/conf.d/*.conf
"""

JUNK = """mailbox "{name}" {{
    special_use = \\Junk
    auto = create
  }}"""

MAIL_CRYPT = """
mail_plugins = $mail_plugins mail_crypt
plugin {{
  mail_crypt_global_private_key = <{folder}/crypt.key
  mail_crypt_global_public_key = <{folder}/crypt.pub
  mail_crypt_save_version = 2
}}
"""


class Dovecot:
    def __init__(self, program, folder, junk):
        self.program, self.folder, self.password = program, folder, PASSWORD
        self.config, self.certificate = folder / "dovecot.conf", folder / "certificate.pem"
        is_root = os.geteuid() == 0  # Dovecot refuses to handle mail as root
        self.user = pwd.getpwnam("dovecot") if is_root else pwd.getpwuid(os.geteuid())
        with socket.create_server(LOOPBACK) as one, socket.create_server(LOOPBACK) as other:
            self.port, self.starttls_port = one.getsockname()[1], other.getsockname()[1]
        folder.chmod(0o755)
        (folder / "home").mkdir()
        self.give(folder / "home")
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
        names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
        command = ["openssl", *request.split(), *names.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        settings = CONFIG.format(
            folder=folder,
            user=self.user,
            group=grp.getgrgid(self.user.pw_gid).gr_name,
            login_user="dovenull" if is_root else self.user.pw_name,
            port=self.port,
            starttls_port=self.starttls_port,
            password=PASSWORD,
            token=TOKEN,
            junk=JUNK.format(name=junk) if junk else "",
        )
        self.config.write_text(settings)

    def configure(self, settings):
        """Add to the settings, before the server starts."""
        self.config.write_text(f"{self.config.read_text()}{settings}\n")

    def change_password(self, password):
        """For every user, with a restart."""
        self.stop()
        self.config.write_text(self.config.read_text().replace(self.password, password))
        self.password = password
        self.start()

    def mark_folder(self, name, use):
        """Give a special use, such as "Archive", to each user's folder of this name, if any."""
        self.configure(f'namespace inbox {{\nmailbox "{name}" {{\nspecial_use = \\{use}\n}}\n}}')

    def encrypt(self):
        """Store mail with mail_crypt, so that each Maildir file starts with CRYPTED."""
        for command in (
            "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:prime256v1 -out crypt.key",
            "pkey -in crypt.key -pubout -out crypt.pub",
        ):
            subprocess.run(["openssl", *command.split()], cwd=self.folder, check=True)
        self.configure(MAIL_CRYPT.format(folder=self.folder))

    def give(self, path):
        """Make a folder and all in it the mail user's."""
        for each in (path, *path.rglob("*")):
            os.chown(each, self.user.pw_uid, self.user.pw_gid)

    def start(self):
        command = [self.program, "-F", "-c", self.config]
        self.process = subprocess.Popen(command, start_new_session=True)
        deadline = time.monotonic() + 30
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), self.client("probe"):
                return
            time.sleep(0.05)
        raise RuntimeError(f"Dovecot did not start: {self.log()}")

    def stop(self):
        """End it with all its processes, which would otherwise outstay it by some seconds."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        (self.folder / "run/master.pid").unlink(missing_ok=True)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def client(self, user):
        context = ssl.create_default_context(cafile=self.certificate)
        client = IMAPClient("127.0.0.1", self.port, ssl_context=context, timeout=60)
        client.plain_login(user, self.password)
        return client

    def admin(self, *arguments):
        command = ["doveadm", "-c", self.config, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def environment(self):
        return {"SSL_CERT_FILE": str(self.certificate), "SPAMNB_IMAP_PASSWORD": PASSWORD}


class Mailbox:
    """A new user's mail, as their own mail program sees it."""

    def __init__(self, server):
        self.server, self.user = server, f"u{secrets.token_hex(6)}"
        self.url = f"imaps://{self.user}@127.0.0.1:{server.port}"
        self.starttls_url = f"imap://{self.user}@127.0.0.1:{server.starttls_port}"
        self.home = server.folder / "home" / self.user
        self.maildir = self.home / "Maildir"

    def create(self, *folders):
        """Those that the server was started with in `special_use` get their attribute."""
        with self.server.client(self.user) as client:
            for folder in folders:
                client.create_folder(folder)

    def flag(self, folder, uids, add=(), remove=()):
        """Set and clear flags or keywords, such as "$Junk". UIDs count from 1 as mail is added."""
        with self.server.client(self.user) as client:
            client.select_folder(folder)
            if add:
                client.add_flags(uids, add)
            if remove:
                client.remove_flags(uids, remove)

    def add(self, folder, messages, flags=(), when=None):
        with self.server.client(self.user) as client:
            for message in messages:
                client.append(folder, message, flags, when)

    def contents(self, folder):
        """Each message's bytes and flags."""
        with self.server.client(self.user) as client:
            client.select_folder(folder, readonly=True)
            fetched = client.fetch(client.search(), ["BODY.PEEK[]", "FLAGS"]).values()
            return [(each[b"BODY[]"], set(each[b"FLAGS"])) for each in fetched]

    @contextmanager
    def last_of(self, folder):
        with self.server.client(self.user) as client:
            client.select_folder(folder)
            yield client, client.search()[-1:]

    def move_last(self, folder, destination):
        with self.last_of(folder) as (client, uids):
            client.move(uids, destination)


@contextmanager
def running(
    program,
    junk="Junk",
    prepare=lambda server: None,
    *,
    special_use=(),
    capabilities=None,
    encrypted=False,
    settings="",
):
    """A server. `special_use` is like {"Old": "Archive"}; `junk=None` marks no folder as Junk.

    `capabilities` is all that it announces, like "IMAP4rev1 UIDPLUS".
    """
    # Not pytest's folder: the mail user may not enter it, and a socket's path must be short.
    folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
    try:
        server = Dovecot(program, folder, junk)
        for name, use in dict(special_use).items():
            server.mark_folder(name, use)
        if capabilities:
            server.configure(f"imap_capability = {capabilities}")
        if encrypted:
            server.encrypt()
        server.configure(settings)
        prepare(server)
        try:
            server.start()
            yield server
        finally:
            server.stop()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def numbered(count, size=0):
    """Messages that differ, with the line ends that IMAP gives back, padded to a size."""
    form = b"From: ann@example.org\r\nSubject: note %d\r\n\r\nHello"
    return [(form % number).ljust(size - 2, b".") + b"\r\n" for number in range(1, count + 1)]


@contextmanager
def opened(url, folder="INBOX"):
    """spamnb's connection to an account, and one of its folders."""
    with Account(ImapUrl.parse(url)) as account:
        yield account, account.open(ImapUrl.parse(f"{url}/{folder}"))
