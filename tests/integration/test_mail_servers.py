"""Exim, and Postfix with spamass-milter, as `.ci/install-mail-servers` unpacks them.

Each has a configuration of its own, with no way to send mail: its one transport is a Maildir.
"""

import os
import pwd
import shlex
import shutil
import smtplib
import socket
import subprocess
import sysconfig
import tempfile
from contextlib import ExitStack, contextmanager
from email import message_from_bytes
from pathlib import Path
from signal import SIGKILL, SIGTERM

import pytest

from bench.serving import Daemon, wait_for
from tests.integration.manual import FORGED, HAM, ROOT, SOCKET, SPAM, delivered, recipes

UNPACKED = Path("/opt/spamnb-mail-servers")
POSTFIX = UNPACKED / "postfix/usr"

EXIM_CONFIGURATION = """\
{main}
primary_hostname = mail.example.org
spool_directory = {folder}/spool
log_file_path = {folder}/spool/%slog
keep_environment =
tls_advertise_hosts =
acl_smtp_rcpt = accept
acl_smtp_data = data

begin acl
data:
{acl}
accept

begin routers
everything:
  driver = accept
  transport = maildir

begin transports
maildir:
  driver = appendfile
  directory = {folder}/mail/inbox
  maildir_format
  user = nobody
"""

POSTFIX_MAIN = """\
compatibility_level = 3.6
myhostname = mail.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
smtpd_peername_lookup = no
queue_directory = {folder}/queue
data_directory = {folder}/mail
daemon_directory = {postfix}/lib/postfix/sbin
shlib_directory = {postfix}/lib/postfix
meta_directory = {folder}
import_environment = MAIL_CONFIG LD_LIBRARY_PATH
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
mydestination =
alias_maps =
default_transport = virtual
virtual_mailbox_domains = example.org
virtual_mailbox_base = {folder}/mail
virtual_mailbox_maps = static:inbox/
virtual_uid_maps = static:{nobody.pw_uid}
virtual_gid_maps = static:{nobody.pw_gid}
"""
POSTFIX_MASTER = """\
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
proxymap unix - - n - - proxymap
virtual unix - n n - - virtual
postlog unix-dgram n - n - 1 postlogd
"""


@pytest.fixture
def folder():
    """One that the servers' accounts can enter, unlike pytest's."""
    if os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mail servers start as root")
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        Path(name, "mail").mkdir()
        Path(name, "mail").chmod(0o777)
        yield Path(name)


@pytest.fixture
def unpacked(program):
    return lambda path: program(str(UNPACKED / path))


def inbox(folder, count):
    wait_for(lambda: len(delivered(folder / "mail/inbox")) >= count, 30)
    messages = map(message_from_bytes, delivered(folder / "mail/inbox"))
    return {message["Message-ID"].strip("<>").split("-")[0]: message for message in messages}


def assert_marked(folder):
    mail = inbox(folder, 2)
    assert mail["prize"].get_all("X-Spam-Flag") == ["YES"]
    assert mail["prize"]["X-Spam-Status"].startswith("Yes, score=")
    assert mail["meeting"].get_all("X-Spam-Flag") is None
    assert mail["meeting"]["X-Spam-Status"].startswith("No, score=")
    assert mail["prize"].get_payload() == message_from_bytes(SPAM).get_payload()


def through_exim(exim, folder, address, *messages):
    main, acl = recipes("daemon.md", "Exim")
    configuration = folder / "exim.conf"
    configuration.write_text(
        EXIM_CONFIGURATION.format(main=main.replace(SOCKET, address), acl=acl, folder=folder)
    )
    (folder / "spool").mkdir()
    shutil.chown(folder / "spool", "Debian-exim", "Debian-exim")
    envelope = b"MAIL FROM:<ann@example.org>\nRCPT TO:<bob@example.org>\nDATA\n"
    session = b"HELO example.org\n%bQUIT\n" % b"".join(envelope + m + b".\n" for m in messages)
    for mode in (["-odq", "-bs"], ["-q"]):
        command = [exim, "-C", configuration, *mode]
        subprocess.run(command, input=session.replace(b"\n", b"\r\n"), check=True, timeout=60)


@pytest.mark.parametrize("tcp", [False, True])
def test_exims_spam_condition_marks_mail(folder, unpacked, tcp):
    exim = unpacked("exim4-daemon-heavy/usr/sbin/exim4")
    options = ["--users", folder / "users", "--trust", "Debian-exim"]
    with Daemon(folder, *options, tcp=tcp) as daemon:
        address = "{} {}".format(*daemon.address) if tcp else daemon.address
        through_exim(exim, folder, address, SPAM, FORGED + HAM)
    assert_marked(folder)
    assert daemon.log().count("REPORT user=nobody") == 2


def test_exim_delivers_unmarked_while_the_daemon_is_down(folder, unpacked):
    exim = unpacked("exim4-daemon-heavy/usr/sbin/exim4")
    through_exim(exim, folder, str(folder / "spamd.sock"), SPAM)
    assert inbox(folder, 1)["prize"]["X-Spam-Status"] is None


@contextmanager
def running(command, stop, **options):
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        process.send_signal(stop)
        process.wait(30)


@pytest.fixture
def postfix(folder, unpacked, program):
    """Start the daemon, the milter with these further options, and Postfix. Return a sender."""
    master = unpacked("postfix/usr/lib/postfix/sbin/master")
    milter = unpacked("spamass-milter/usr/sbin/spamass-milter")
    program("spamc")
    defaults, main = recipes("daemon.md", "Postfix")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ours = POSTFIX_MAIN.format(folder=folder, postfix=POSTFIX, nobody=pwd.getpwnam("nobody"))
    (folder / "main.cf").write_text(ours + main)
    (folder / "master.cf").write_text(POSTFIX_MASTER.format(port=port))
    for name in ("pid", "public", "private", "incoming", "active", "deferred", "spamass"):
        (folder / "queue" / name).mkdir(parents=True)
        shutil.chown(folder / "queue" / name, "postfix")

    def send(message):
        with smtplib.SMTP("127.0.0.1", port, "example.org", timeout=60) as client:
            client.sendmail("ann@example.org", "bob@example.org", message.replace(b"\n", b"\r\n"))

    def start(*further):
        daemon = stack.enter_context(Daemon(folder))
        [options] = shlex.split(defaults.removeprefix("OPTIONS=").replace(SOCKET, daemon.address))
        milter_socket = folder / "queue/spamass/spamass.sock"
        command = [milter, "-p", milter_socket, *further, *options.split()]
        stack.enter_context(running(command, SIGKILL, umask=0))  # SIGTERM takes it seconds
        wait_for(milter_socket.exists)
        environment = {"LD_LIBRARY_PATH": str(POSTFIX / "lib/postfix")}
        stack.enter_context(running([master, "-c", folder], SIGTERM, env=environment))
        wait_for((folder / "queue/private/virtual").exists, 20)
        return send

    with ExitStack() as stack:
        yield start
        print((folder / "log").read_text())


def test_mail_sent_to_postfix_arrives_with_its_verdict(folder, postfix):
    send = postfix()
    send(SPAM)
    send(FORGED + HAM)
    assert_marked(folder)


def test_a_milter_that_rejects_spam_lets_ham_in(folder, postfix):
    send = postfix("-r", "-1")
    with pytest.raises(smtplib.SMTPDataError, match="550"):
        send(SPAM)
    send(HAM)
    assert list(inbox(folder, 1)) == ["meeting"]


def test_systemd_accepts_the_unit(tmp_path, program):
    unit = (ROOT / "contrib/spamnb.service").read_text()
    assert f"serve --listen {SOCKET}" in unit
    copy = tmp_path / "spamnb.service"
    copy.write_text(unit.replace("/usr/local/bin", sysconfig.get_path("scripts")))
    done = subprocess.run([program("systemd-analyze"), "verify", copy], capture_output=True)
    assert done.returncode == 0
    assert b"spamnb.service" not in done.stderr
