"""docs/site.md, from SMTP to IMAP."""

import json
import os
import re
import shutil
import signal
import time
from contextlib import ExitStack, contextmanager
from email import message_from_bytes
from functools import cache

import pytest

from bench.serving import wait_for
from spamnb import SpamFilter
from tests.integration.mail_site import DEBIAN_13, User, running_site
from tests.integration.manual import FORGED, SPAM, recipes, unmarked
from tests.integration.postfix import MASTER
from tests.letters import letter, letters, mbox, words

DAY = 86_400
[HAM] = letters("ham", 1, 100)


def nonsense(number, topic="a"):
    """Mail of which the starter knows nothing. Each topic has words of its own."""
    text = words("spam", 60, number).translate({ord(vowel): f"zq{topic}" for vowel in "aeiou"})
    return letter(text, text[:20], f"{topic}{number}@example.com", f"{topic}{number}")


@pytest.fixture(scope="module")
def sites(as_root, program, installed):
    """One server for each version of Dovecot, started when it is first asked for."""

    @cache
    def site_with(version):
        program(str(DEBIAN_13 / "usr/sbin/dovecot") if version == "2.4" else "sievec")
        program(MASTER), program("spamc")
        site = stack.enter_context(running_site(version, installed))
        (site.folder / "junk.mbox").write_bytes(mbox(map(nonsense, range(50))))
        (site.folder / "inbox.mbox").write_bytes(mbox(letters("ham", 50)))
        site.run(recipes("site.md", "Start it")[1])
        return site

    with ExitStack() as stack:
        yield site_with


@pytest.fixture
def site(sites, request):
    return sites(getattr(request, "param", "2.3"))


both_versions = pytest.mark.parametrize("site", ["2.3", "2.4"], indirect=True)


def command(site, heading, user=None):
    return site.run(recipes("site.md", heading)[0].replace("ann@example.org", str(user)))


def learnt(site):
    listed = map(json.loads, site.run("spamnbctl users list --json").splitlines())
    return {
        each["user"]: (each["spam"], each["ham"]) for each in listed if each["spam"] + each["ham"]
    }


def probability(raw):
    return message_from_bytes(raw)["X-Spamnb-Verdict"].partition("=")[2]


@both_versions
def test_spam_that_only_the_sites_model_knows_is_junked_and_ham_arrives_unaltered(site):
    ann, *_ = site.new_users()
    with SpamFilter() as starter:
        assert starter.classify(nonsense(100)).label != "spam"
    site.send(b"X-Spamnb-Verdict: ham; probability=0\n" + nonsense(100), ann)
    site.send(FORGED + HAM + b"\xff" * 80 + b"\n", ann)
    assert ann.folders() == (["ham"], ["spam"]), site.dovecot_log()
    assert unmarked(*ann.mail("INBOX")).replace(b"\r", b"").endswith(HAM + b"\xff" * 80 + b"\n")


@both_versions
def test_each_final_recipient_gets_one_verdict_from_their_own_model(site):
    ann, other_ann, bob, _ = site.new_users()
    site.send(SPAM, other_ann.address.replace("ann-", "info-"))
    other_ann.move_all("Junk", "INBOX")
    copy = SPAM.replace(b"24 hours", b"48 hours")
    site.send(copy, ann.address.replace("ann-", "all-"), bob.address.upper())
    assert other_ann.folders() == (["spam", "ham"], []), site.dovecot_log()
    assert ann.folders() == bob.folders() == ([], ["spam"])
    asked = [site.daemon_log().count(f"PROCESS user={user} ") for user in (ann, other_ann, bob)]
    assert asked == [1, 2, 1]


@both_versions
def test_moves_train_the_model_that_judges_and_trash_is_no_correction(site):
    ann, *_ = site.new_users()
    site.send(HAM, ann)
    ann.move_all("INBOX", "Junk")
    site.send(HAM, ann)
    assert ann.folders() == ([], ["ham", "spam"]), site.dovecot_log()
    ann.move_all("Junk", "Trash")
    assert learnt(site)[ann.address] == (1, 0)
    ann.move_all("Trash", "Junk")
    ann.move_all("Junk", "INBOX")
    site.send(HAM, ann)
    assert ann.folders() == (["ham", "spam", "ham"], [])


@both_versions
def test_a_users_own_script_runs_afterwards_and_cannot_reach_the_daemon(site):
    ann, _, bob, _ = site.new_users()
    scripts = {
        ann: 'require "fileinto"; if exists "X-Spamnb-Verdict" { fileinto "Trash"; }',
        bob: 'require "vnd.dovecot.pipe"; pipe "ask" ["--learntype=spam", "--username="];',
    }
    for user, script in scripts.items():
        user.mail("INBOX")
        (user.home / "sieve").mkdir()
        (user.home / "sieve/own.sieve").write_text(script)
        (user.home / ".dovecot.sieve").symlink_to("sieve/own.sieve")
    told = site.daemon_log().count("TELL")
    site.send(HAM, ann, bob)
    assert ann.verdicts("Trash") == bob.verdicts("INBOX") == ["ham"], site.dovecot_log()
    assert site.daemon_log().count("TELL") == told


def test_one_user_who_labels_all_wrongly_changes_nothing_for_another(site):
    ann, _, bob, _ = site.new_users()
    ham, spam = letters("ham", 10, 200), [*map(nonsense, range(200, 210))]
    before = site.run("spamnbctl export | sha256sum")
    for raw in (ham[0], spam[0]):
        site.send(raw, ann)
    with bob.client() as client:
        for folder, mail in (("Trash", ham), ("Junk", spam)):
            for raw in mail:
                client.append(folder, raw)
    bob.move_all("Junk", "INBOX")
    bob.move_all("Trash", "Junk")
    for raw in (ham[0], spam[0]):
        site.send(raw, ann, bob)
    assert (bob.verdicts("INBOX")[-1], bob.verdicts("Junk")[-1]) == ("ham", "spam")
    assert b"<a200@" in bob.mail("INBOX")[-1]
    assert ann.folders() == (["ham"] * 2, ["spam"] * 2)
    assert [len({*map(probability, ann.mail(name))}) for name in ("INBOX", "Junk")] == [1, 1]
    assert site.run("spamnbctl export | sha256sum") == before


@both_versions
def test_a_large_message_is_judged_and_a_damaged_model_affects_only_its_user(site):
    ann, _, bob, _ = site.new_users()
    bob.model.mkdir()
    (bob.model / "ledger.sqlite").write_bytes(b"not a database" * 100)
    large = SPAM + SPAM.partition(b"\n\n")[2] * 10_000
    site.send(large, ann, bob)
    shutil.rmtree(bob.model)
    assert (ann.folders(), bob.folders()) == (([], ["spam"]), ([""], []))
    for raw in (*ann.mail("Junk"), *bob.mail("INBOX")):
        assert unmarked(raw).replace(b"\r", b"").endswith(large)


@contextmanager
def stopped(site):
    site.stop_daemon()
    try:
        yield
    finally:
        site.start_daemon()


@both_versions
def test_mail_is_delivered_and_moved_while_the_daemon_is_down(site):
    ann, *_ = site.new_users()
    with stopped(site):
        site.send(b"X-Spamnb-Verdict: spam; probability=1\n" + HAM, ann)
        site.send(SPAM, ann)
        assert ann.mail("INBOX")[1].replace(b"\r", b"").endswith(SPAM)
        assert len(ann.mail("INBOX")) == 2
        ann.move_all("INBOX", "Junk")
    assert ann.folders() == ([], ["spam", ""])
    assert "connect(AF_UNIX) to spamd" in site.dovecot_log()


@both_versions
def test_mail_is_delivered_unmarked_while_the_daemon_hangs(site):
    ann, *_ = site.new_users()
    os.killpg(site.daemon.pid, signal.SIGSTOP)
    try:
        site.send(SPAM, ann)
    finally:
        os.killpg(site.daemon.pid, signal.SIGCONT)
    assert ann.folders() == ([""], [])
    assert ann.mail("INBOX")[0].replace(b"\r", b"").endswith(SPAM)
    assert "timeout: sending signal" in site.dovecot_log()


@both_versions
def test_the_nightly_job_learns_the_ham_that_was_read_and_kept(site):
    shutil.rmtree(site.folder / "var/vmail")  # the other tests' mail would only take time
    site.run("install -d -o vmail /var/vmail")
    ann, *_ = site.new_users()
    for raw in letters("ham", 3, 300):
        site.send(raw, ann)
    assert ann.folders() == (["ham"] * 3, [])
    with ann.client() as client:
        client.add_flags([1, 2], [rb"\Seen"])
    for path in ann.home.glob("Maildir/*/*"):
        os.utime(path, (time.time() - 10 * DAY,) * 2)
    assert site.run("/etc/cron.daily/spamnb") == ""
    assert learnt(site)[ann.address] == (0, 2)
    assert len(ann.mail("INBOX")) == 3


def test_an_administrator_lists_backs_up_and_restores_all_the_models(site):
    ann, *_ = site.new_users()
    site.send(HAM, ann)
    ann.move_all("INBOX", "Junk")
    shown = command(site, "Users", ann)
    assert f"{ann}\t1 spam\t0 ham" in shown
    assert "On top of:" in shown
    before = learnt(site)
    site.run(recipes("site.md", "The nightly job")[0].splitlines()[-1])
    with stopped(site):
        command(site, "Restoring")
    assert learnt(site) == before
    site.send(HAM, ann)
    site.send(nonsense(101), ann)
    assert ann.folders() == ([], ["ham", "spam", "spam"])


def test_a_message_id_leads_to_each_recipients_verdict_and_its_reasons(site):
    ann, _, bob, _ = site.new_users()
    site.send(SPAM, ann)
    ann.move_all("Junk", "INBOX")
    site.send(SPAM.replace(b"prize-1", b"traced"), ann, bob)
    asked = recipes("site.md", "Following one message")[0].replace("prize-1", "traced")
    wait_for(lambda: site.run(f"{asked.strip()} || true").count("history entry") == 2)
    shown = site.run(asked)
    assert re.findall(r"(?m)^(\S+): (\w+) at ", shown) == [("(site)", "spam"), (str(ann), "ham")]
    assert "nearly a copy of a message that a person labelled" in shown
    assert "Towards spam" in shown


def test_a_spam_trap_feeds_the_sites_model_only_when_asked(site):
    ann, *_ = site.new_users()
    trap = User(site, "trap@example.org")
    for raw in (SPAM, *(nonsense(number, "b") for number in range(6))):
        site.send(raw, trap)
    site.send(nonsense(10, "b"), ann)
    assert command(site, "A spam trap").startswith("7 new")
    site.send(nonsense(10, "b"), ann)
    assert (len(ann.mail("INBOX")), ann.verdicts("Junk")) == (1, ["spam"])


def test_a_model_of_the_old_recipe_is_brought_over(site):
    ann, *_ = site.new_users()
    ann.mail("INBOX")
    with SpamFilter(ann.home / ".local/share/spamnb") as old:
        old.learn(SPAM, "ham")
    site.run(f"chown -R vmail {ann.home.resolve()}")
    command(site, "Coming from 0.1.0", ann)
    site.send(SPAM, ann)
    assert ann.folders() == (["ham"], [])


@both_versions
def test_beside_another_filter_its_fields_stay_and_it_decides_where_spamnb_cannot(site):
    ann, *_ = site.new_users()
    rspamd, assassin = b"X-Spam: Yes\n", b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=7.1\n"
    unknown = b"X-Note: a\n" * 300 + HAM  # past a limit, and so unsure
    try:
        site.write_files("Beside Rspamd or SpamAssassin")
        with stopped(site):
            site.run(recipes("site.md", "Start it")[0])
            site.send(b"X-Spamnb-Verdict: ham; forged\n" + rspamd + SPAM, ann)
        for raw in (assassin + HAM, unknown, rspamd + unknown, assassin + unknown, SPAM):
            site.send(raw, ann)
    finally:
        with stopped(site):
            site.write_files("The daemon"), site.write_files("The scripts")
            site.run(recipes("site.md", "Start it")[0])
    assert ann.folders() == (["ham", "unsure"], ["ham", "unsure", "unsure", "spam"])
    kept = re.sub(rb"X-Spamnb-Verdict.*\n|\r", b"", ann.mail("INBOX")[0])
    assert kept.endswith(assassin + HAM)
    assert b"X-Spam-" not in ann.mail("Junk")[-1]
