"""Exim, and Postfix with spamass-milter, as `.ci/install-mail-servers` unpacks them.

Each has a configuration of its own, with no way to send mail: its one transport is a Maildir.
"""

import pwd
import re
import shlex
import shutil
import smtplib
import subprocess
import sysconfig
import tempfile
from contextlib import ExitStack
from email import message_from_bytes
from pathlib import Path

import pytest

from bench.serving import Daemon, wait_for
from spamnb import SpamFilter
from tests.integration.manual import FORGED, HAM, RELEASED, ROOT, SOCKET, SPAM, delivered, recipes
from tests.integration.postfix import MASTER, UNPACKED, Postfix

UNIT = (ROOT / "contrib/spamnb.service").read_text()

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

MAILDIR_DELIVERY = """\
virtual_mailbox_domains = example.org
virtual_mailbox_base = {folder}/mail
virtual_mailbox_maps = static:inbox/
virtual_uid_maps = static:{nobody.pw_uid}
virtual_gid_maps = static:{nobody.pw_gid}
"""


@pytest.fixture
def folder(as_root):
    """One that the servers' accounts can enter, unlike pytest's."""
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


@pytest.fixture
def postfix(folder, unpacked, program):
    """Start the daemon, the milter with these further options, and Postfix. Return a sender."""
    milter = unpacked("spamass-milter/usr/sbin/spamass-milter")
    program(MASTER), program("spamc")
    defaults, main = recipes("daemon.md", "spamass-milter")
    assert [defaults, main] == recipes(RELEASED, "Postfix")
    delivery = MAILDIR_DELIVERY.format(folder=folder, nobody=pwd.getpwnam("nobody"))
    server = Postfix(folder, delivery + main)
    (server.queue / "spamass").mkdir()

    def start(*further):
        daemon = stack.enter_context(Daemon(folder))
        [options] = shlex.split(defaults.removeprefix("OPTIONS=").replace(SOCKET, daemon.address))
        milter_socket = server.queue / "spamass/spamass.sock"
        command = [milter, "-p", milter_socket, *further, *options.split()]
        process = stack.enter_context(subprocess.Popen(command, umask=0, start_new_session=True))
        stack.callback(process.kill)  # SIGTERM takes it seconds
        wait_for(milter_socket.exists)
        stack.enter_context(server.running())
        return lambda message: server.send(message, "bob@example.org")

    with ExitStack() as stack:
        yield start
        print(server.log())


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


def test_systemd_accepts_the_unit_and_starts_it_before_debians_postfix(tmp_path, program):
    program(MASTER)
    assert f"serve --listen {SOCKET}" in UNIT
    unit = tmp_path / "spamnb.service"
    unit.write_text(UNIT.replace("/usr/local/bin", sysconfig.get_path("scripts")))
    (tmp_path / "spamnb.service.d").mkdir()
    (tmp_path / "spamnb.service.d/site.conf").write_text(recipes("site.md", "The daemon")[0])
    verify = [program("systemd-analyze"), "verify", unit]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, "spamnb.service" in done.stderr) == (0, False)

    # At this level it prints each unit as it has understood it.
    environment = {
        "SYSTEMD_UNIT_PATH": f"{UNPACKED}/postfix/lib/systemd/system:",
        "SYSTEMD_LOG_LEVEL": "debug",
    }
    verify += ["--man=no", "postfix@-.service"]
    units = subprocess.run(verify, env=environment, capture_output=True, text=True).stdout
    postfix = re.search(r"Unit postfix@-\.service:(.*?)(?=-> Unit |\Z)", units, re.DOTALL)[1]
    assert "/usr/sbin/postmulti" in postfix
    assert "After: spamnb.service" in postfix
    assert "User: vmail" in units


def test_a_group_reads_the_sites_model_inside_the_units_private_folder(folder, installed):
    (state := folder / "spamnb").mkdir()
    state.chmod(int(re.search(r"StateDirectoryMode=(\d+)", UNIT)[1], 8))
    with SpamFilter(state / "site") as site:
        site.learn(SPAM, "ham")

    def verdict(group):
        account = {"user": "nobody", "group": group, "extra_groups": [], "cwd": "/"}
        command = [installed, "classify", "--model", state / "site"]
        return subprocess.run(command, input=SPAM, capture_output=True, **account).stdout[:3]

    sharing = recipes("store.md", "Read-only and site-wide models")[0]
    subprocess.run(["sh", "-ec", sharing.replace("/var/lib", str(folder))], check=True)
    assert (verdict("mail"), verdict("nogroup")) == (b"ham", b"")
