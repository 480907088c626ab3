import os
import socket
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from bench.serving import Daemon, request, tell, wait_for
from spamnb import InputError, ModelError, SpamFilter
from spamnb.store import postgresql, snapshot
from spamnb.store.database import Unreachable
from spamnb.text.hashing import VERSION
from tests.letters import letters
from tests.models import MAIL, assert_sound, records, snapshot_of, train
from tests.postgresql import PASSWORD

FIRST, SECOND, THIRD = letters("spam", 3, start=100)  # each is spam until it is labelled ham


def is_ham(spam_filter, message):
    return spam_filter.classify(message).label == "ham"


@pytest.fixture
def other_host(url, tmp_path, monkeypatch):
    """A filter on a trained model, with counts of its own."""
    with monkeypatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path / "other host"))
        train(url)
        spam_filter = SpamFilter(url)
    with spam_filter:
        assert not any(is_ham(spam_filter, message) for message in (FIRST, SECOND, THIRD))
        yield spam_filter


def test_what_one_host_learns_or_forgets_shows_on_another_within_two_seconds(url, other_host):
    with SpamFilter(url) as spam_filter:
        spam_filter.learn(FIRST, "ham")
        time.sleep(2)
        assert is_ham(other_host, FIRST)
        spam_filter.forget(FIRST)
        time.sleep(2)
        assert not is_ham(other_host, FIRST)
    assert_sound(other_host)


def test_scoring_asks_the_server_nothing(other_host, monkeypatch):
    askers, ask = [], postgresql.PostgreSQL._await_result

    def counted(*arguments):
        askers.append(threading.current_thread())
        return ask(*arguments)

    monkeypatch.setattr(postgresql.PostgreSQL, "_await_result", counted)
    wait_for(lambda: other_host.classify(FIRST) and len(askers) > 10)
    assert threading.current_thread() not in askers


@pytest.mark.parametrize("outage", ["down", "hung"])
def test_scoring_outlasts_the_server_and_learning_resumes(
    url, other_host, server, spamnb, monkeypatch, outage
):
    monkeypatch.setattr(postgresql, "_BEGIN_SECONDS", 2)
    other_host.learn(FIRST, "ham")
    spamnb("classify", "--exit-code", "--model", url, stdin=FIRST, status=1)
    with getattr(server, outage)():
        assert is_ham(other_host, FIRST)
        with pytest.raises(ModelError, match="cannot reach the model in postgresql://ann@"):
            other_host.learn(SECOND, "ham")
        assert is_ham(other_host, FIRST)
        assert not is_ham(other_host, SECOND)
        started = spamnb("classify", "--exit-code", "--model", url, stdin=FIRST, status=1)
        assert started.stderr.count(b"scoring from this host's counts") == 1
    train(url, [THIRD], ["ham"])
    wait_for(lambda: is_ham(other_host, THIRD))
    assert other_host.learn(SECOND, "ham") == "new"
    assert other_host.status().ham == 23
    assert_sound(other_host)


def test_a_host_that_was_idle_until_an_outage_has_what_was_learnt_before(url, other_host, server):
    train(url, [FIRST], ["ham"])
    path = other_host._model.ledger.database.snapshot
    wait_for(lambda: len(snapshot.load(path, VERSION).index) == 41)
    with server.down():
        assert is_ham(other_host, FIRST)


def test_the_first_label_after_a_restart_is_learnt(other_host, server):
    with server.down():
        pass
    assert other_host.learn(FIRST, "ham") == "new"


def test_a_connection_lost_in_a_transaction_leaves_nothing_of_it(other_host, server):
    def lose_it():
        with other_host._model.changing() as change, server.down():
            entries = other_host._model.state.index.entries.copy()
            entries["label"] = 0
            other_host._model.apply(entries)
            change.touched.update(entries["identity"].tolist())

    with pytest.raises(ModelError, match="cannot reach"):
        lose_it()
    assert other_host.classify(MAIL[-1]).label == "spam"
    assert_sound(other_host)


def test_with_no_server_and_no_counts_there_is_no_verdict(url, other_host, server, spamnb):
    with server.down():
        done = spamnb("classify", "--exit-code", "--model", url, stdin=FIRST, status=3)
    assert done.stdout == b""
    assert b"cannot reach the model" in done.stderr


def test_a_forked_child_has_a_connection_of_its_own(other_host):
    if not (child := os.fork()):
        try:
            other_host.learn(FIRST, "ham")
            other_host.close()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert other_host.status().ham == 21


def test_two_daemons_share_their_learning_across_a_restart(url, server, tmp_path, monkeypatch):
    def daemon(name):
        (tmp_path / name).mkdir()
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / name))
        return Daemon(tmp_path / name, "--model", url, "--allow-learn", "--workers", "2")

    def verdicts(message):
        replies = [each.ask(request("CHECK", message)) for each in (one, two) for _ in range(6)]
        return {reply.partition(b"Spam: ")[2].partition(b" ")[0] for reply in replies}

    train(url)
    with daemon("one") as one, daemon("two") as two:
        assert verdicts(FIRST) == verdicts(SECOND) == {b"True"}
        assert b"DidSet" in one.ask(tell(FIRST, "ham"))
        time.sleep(2)
        assert verdicts(FIRST) == {b"False"}
        with server.down():
            assert verdicts(MAIL[0]) == {b"False"}
            assert verdicts(MAIL[-1]) == {b"True"}
            assert two.ask(tell(SECOND, "ham")).startswith(b"SPAMD/1.0 75 ")
        assert b"DidSet" in two.ask(tell(SECOND, "ham"))
        time.sleep(2)
        assert verdicts(SECOND) == {b"False"}
    assert "cannot reach the model" in two.log()
    assert PASSWORD not in one.log() + two.log()


def test_the_local_counts_are_private_and_named_for_the_database_alone(url, tmp_path, spamnb):
    train(url)
    path = snapshot_of(url)
    assert path.is_relative_to(tmp_path / "cache/spamnb")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    assert path == snapshot_of(url.replace(PASSWORD, "changed"))
    assert path != snapshot_of(url.replace("/model", "/other"))
    assert PASSWORD.encode() not in path.read_bytes()
    assert PASSWORD not in spamnb("status", "--json", "--model", url).stdout


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://ann:hunter2@/postgres?host={}",
        "postgresql://ann@/postgres?host={}&password=hunter2",
        "postgresql://ann:x@hunter2@/postgres?host={}",
        "postgresql://ann:x/hunter2@/postgres?host={}",
        "postgresql://ann:hunter2%zz@/postgres?host={}",
        "postgresql://ann:hunter2%ff@/postgres?host={}",
        "postgresql://ann@/postgres?host={}&password=x&hunter2",
        "postgresql://ann:hunter2/postgres?host={}",
        "postgresql:/ann:hunter2@/postgres?host={}",
    ],
)
def test_a_wrong_or_misplaced_password_is_never_repeated(url, server, form):
    with pytest.raises((ModelError, InputError), match=r"authentication failed|malformed") as error:
        SpamFilter(form.format(server.folder))
    assert "hunter2" not in f"{error.value} {error.value.__cause__} {error.value.__context__}"


def test_nothing_outlives_a_transaction_that_a_pooler_would_lose(url):
    with SpamFilter(url) as spam_filter:
        for message in MAIL[:10]:
            spam_filter.learn(message, "ham")
        spam_filter.forget(MAIL[0])
        database = spam_filter._model.ledger.database
        assert database.query("SELECT name FROM pg_prepared_statements") == []
        assert database.query("SELECT name FROM pg_settings WHERE source = 'session'") == []


def test_a_silent_first_host_leaves_time_for_the_second(url, tmp_path_factory):
    def answers():
        with suppress(Unreachable), short_timeout.transaction(write=False, short_timeout=True):
            return True

    folder = tmp_path_factory.mktemp("silent")
    with socket.create_server(str(folder / ".s.PGSQL.5432"), family=socket.AF_UNIX):
        both = url.replace("host=", f"host={folder},")
        assert train(both, [FIRST], ["ham"]) == ["new"]
        with closing(postgresql.PostgreSQL(both)) as short_timeout:
            wait_for(answers, 15)


def test_a_reader_that_gives_up_on_a_lock_leaves_no_backend_waiting(url, server, monkeypatch):
    monkeypatch.setattr(postgresql, "_SHORT_SECONDS", 0.3)
    train(url)
    with server.connect(url) as holder, closing(postgresql.PostgreSQL(url)) as reader:
        holder.execute("BEGIN; LOCK spamnb.format")
        with pytest.raises(Unreachable), reader.transaction(write=False, short_timeout=True):
            reader.query("SELECT * FROM format")
        wait_for(lambda: not holder.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount, 5)


def test_a_writer_waits_its_turn_whatever_timeouts_the_database_sets(url, server):
    with server.connect(url) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET statement_timeout = 200")
    with ThreadPoolExecutor() as pool, closing(postgresql.PostgreSQL(url)) as holder:
        with holder.transaction(write=True):
            learning = pool.submit(train, url, [FIRST], ["ham"])
            wait_for(lambda: holder.query("SELECT 1 FROM pg_locks WHERE NOT granted"))
            time.sleep(0.5)
        assert learning.result() == ["new"]


def test_forget_does_not_claim_to_have_erased_what_an_older_transaction_keeps(
    url, server, monkeypatch
):
    def is_stored():
        older.execute("CHECKPOINT")
        [(path,)] = older.execute("SELECT pg_relation_filepath('spamnb.excerpts')")
        return record.packed[-40:] in (server.data / path).read_bytes()

    train(url, [FIRST], ["ham"])
    [record] = records(url)
    monkeypatch.setattr(postgresql, "TIMEOUT_SECONDS", 2)
    with server.connect(url) as older, SpamFilter(url) as spam_filter:
        older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with pytest.raises(ModelError, match=r"text may still be.*older transaction"):
            spam_filter.forget(FIRST)
        older.execute("COMMIT")
        assert is_stored()
        spam_filter.forget(FIRST)
        assert not is_stored()


def test_other_tables_in_the_database_are_left_alone(url, server):
    with server.connect(url) as connection:
        connection.execute("CREATE TABLE messages AS SELECT 'theirs' AS text")
        train(url)
        assert connection.execute("SELECT * FROM messages").fetchall() == [("theirs",)]


def test_a_role_that_may_only_read_scores_and_cannot_learn(url, server):
    train(url)
    with server.connect(url) as connection:
        connection.execute(f"CREATE ROLE bob LOGIN PASSWORD '{PASSWORD}'")
        with pytest.raises(ModelError, match="closed to this role"):
            SpamFilter(url.replace("ann:", "bob:"))
        connection.execute("GRANT USAGE ON SCHEMA spamnb TO bob")
        connection.execute("GRANT SELECT ON ALL TABLES IN SCHEMA spamnb TO bob")
    with SpamFilter(url.replace("ann:", "bob:")) as spam_filter:
        assert is_ham(spam_filter, MAIL[0])
        with pytest.raises(ModelError, match="permission denied"):
            spam_filter.learn(FIRST, "ham")


def test_without_psycopg_the_error_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['psycopg'] = None; from spamnb.cli import main; main()"
    command = [sys.executable, "-c", script, "status", "--model", f"postgresql:///?host={tmp_path}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "pip install 'spamnb[postgresql]'" in done.stderr


def test_a_model_that_has_gone_is_an_error_until_it_is_restored(url, server, spamnb):
    train(url)
    verdict = spamnb("classify", "--model", url, stdin=FIRST).stdout
    spamnb("export", "backup", "--model", url)
    with server.connect(url) as connection:
        connection.execute("DROP SCHEMA spamnb CASCADE")
    for command in (["classify"], ["train", "--ham", "-"]):
        assert b"is gone" in spamnb(*command, "--model", url, stdin=FIRST, status=3).stderr
    spamnb("import", "backup", "--model", url)
    assert spamnb("classify", "--model", url, stdin=FIRST).stdout == verdict


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_in_any_encoding_works(url, server, spamnb, monkeypatch, encoding):
    monkeypatch.setenv("SPAMNB_MODEL", server.new_database(encoding))
    monkeypatch.setenv("PGCLIENTENCODING", "SQL_ASCII")
    spamnb("settings", "--spam-threshold", "0.9")
    spamnb("train", "--ham", "-", stdin=FIRST)
    assert b"X-Spamnb-Verdict: ham" in spamnb("filter", stdin=FIRST).stdout
    assert spamnb("export", "backup").stdout == "1 exported\n"
