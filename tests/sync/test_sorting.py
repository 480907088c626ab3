"""--sort"""

import random
import shutil

import pytest

from spamnb import InputError, SpamFilter, TextClassifier
from spamnb.sync.corrections import undo
from spamnb.sync.folders.imap import ImapFolder
from spamnb.sync.folders.local import Maildir
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.forgetting import forget
from spamnb.sync.report import SyncErrors
from spamnb.sync.sorting.learning import STAY
from spamnb.sync.state.messages import folder_code
from spamnb.sync.syncer import PlanChanges, Syncer
from tests.letters import letter, words
from tests.sync.homes import SPAM, LocalHome, label, later

pytestmark = pytest.mark.usefixtures("trained")

TOPICS = {
    "Garden": "roses compost seedlings pruning greenhouse tulips watering hedge mulch orchard",
    "Choir": "soprano rehearsal hymn tenor anthem conductor chorus melody concert descant",
    "Other": "dentist parking keys plumber library bicycle neighbour curtains ladder kettle",
}


def about(topic, number, sender=None):
    chosen = random.Random(f"{topic} {number}").choices(TOPICS[topic].split(), k=20)
    body = " ".join([*chosen[3:], words("ham", 30, f"{topic}{number}")])
    return letter(body, " ".join(chosen[:3]), sender or f"{topic}@example.org", f"{topic}{number}")


NEW = about("Garden", 100)


def furnish(home):
    for topic in ("Garden", "Choir"):
        home.create(topic)
        home.add(topic, *(about(topic, n) for n in range(12)), days=30, flags="S")
    home.account = getattr(home, "url", None) or str(home.root)
    return home


@pytest.fixture
def home(maildir):
    return furnish(maildir)


@pytest.fixture
def either(live):
    return furnish(live)


@pytest.fixture
def sort(model):
    def run(home=None, sort=True, move=None, **follow):
        changes = PlanChanges(follow, accounts=[home.account] if home else [])
        with SpamFilter(model) as spam_filter, Mailboxes() as mailboxes:
            return Syncer(spam_filter, mailboxes).run(changes, move, sort)

    return run


@pytest.fixture
def learnt(model):
    """How many messages the sorting model has for a folder, or for staying in the inbox."""

    def count(home, folder):
        [location] = (model / "sorting").iterdir()
        with TextClassifier(location) as sorting:
            label = STAY if folder == "Inbox" else folder_code(home.source(folder))
            return sorting.status().classes.get(label, 0)

    return count


def test_new_mail_is_sorted_unchanged_only_when_asked(either, sort):
    song, other = about("Choir", 100), about("Other", 100)
    either.add("Inbox", NEW, song, other)
    sort(either, sort=False)
    assert len(either.messages("Inbox")) == 3
    assert sort().sorted == 2
    assert either.messages("Inbox") == [other]
    assert NEW in either.messages("Garden")
    assert song in either.messages("Choir")
    either.add("Inbox", about("Garden", 101))
    assert not sort(sort=False).sorted


def test_its_own_move_is_no_label_for_either_model(either, sort, learnt, spam_filter, monkeypatch):
    sort(either)
    either.add("Inbox", NEW)
    sort()
    either.mark("Garden", NEW, "Seen")
    sort()
    assert label(spam_filter, NEW) is None
    later(monkeypatch, 8)
    sort()
    assert label(spam_filter, NEW) == "ham="  # as if it had stayed in the inbox
    assert learnt(either, "Garden") == 12


def test_renaming_a_folder_makes_no_labels_of_its_moves(home, sort, learnt):
    home.add("Inbox", NEW)
    sort(home)
    (home.root / "Garden").rename(home.root / "Plants")
    home.add("Inbox", about("Garden", 101))
    assert sort().sorted == 1
    assert (learnt(home, "Plants"), learnt(home, "Garden")) == (12, 0)


@pytest.mark.parametrize("folder", ["Inbox", "Choir"])
def test_a_correction_is_learnt_and_the_message_is_not_moved_again(either, sort, learnt, folder):
    either.add("Inbox", NEW)
    sort(either)
    either.move(NEW, "Garden", folder)  # before any run has seen it there
    assert (sort().learnt_for_sorting, sort().sorted) == (1, 0)
    assert NEW in either.messages(folder)
    assert learnt(either, folder) == (1 if folder == "Inbox" else 13)
    either.move(NEW, folder, "Garden")
    sort()
    assert learnt(either, "Garden") == 13


def test_a_copy_back_to_the_inbox_does_not_make_its_move_a_label(home, sort, learnt):
    home.add("Inbox", NEW)
    sort(home)
    home.copy(NEW, "Garden", "Inbox")
    sort()
    home.add("Inbox", about("Other", 1))
    sort()
    assert learnt(home, "Garden") == 12


def test_opened_flagged_old_and_doubtful_mail_stays(home, sort, spam_filter):
    home.add("Inbox", about("Garden", 101), flags="S")
    home.add("Inbox", about("Garden", 102), flags="F")
    home.add("Inbox", about("Garden", 103), days=8)
    home.add("Inbox", lure := about("Garden", 104))
    spam_filter.learn(lure, "spam")
    assert not sort(home).sorted


def test_a_stranger_is_sorted_only_once_the_model_knows_mail_that_stays(home, sort):
    home.add("Inbox", about("Garden", 101, "ann@example.net"))
    assert not sort(home).sorted
    home.add("Inbox", *(about("Other", n) for n in range(12)), days=30, flags="S")
    home.add("Inbox", stranger := about("Garden", 102, "Garden2@example.org"))
    assert sort().sorted == 1
    assert stranger in home.messages("Garden")


def test_a_large_folder_with_one_kind_of_evidence_needs_a_higher_probability(home, model):
    def lowest():
        with SpamFilter(model) as spam_filter, Mailboxes() as mailboxes:
            changes = PlanChanges(accounts=[home.account])
            choices = Syncer(spam_filter, mailboxes).would_sort(changes, SyncErrors())
            return min(choice.probability for choice in choices)

    for n in range(30):  # from all about the garden to all about the choir
        mixed = (TOPICS["Garden"].split() * 3)[n:] + (TOPICS["Choir"].split() * 3)[:n]
        body = " ".join([*mixed, words("ham", 30, f"mixed{n}")])
        home.add("Inbox", letter(body, "News", "Garden@example.org", f"mixed{n}"))
    assert lowest() >= 0.97
    home.add("Inbox", *(about("Other", n) for n in range(12)), days=30, flags="S")
    assert 0.9 <= lowest() < 0.97


@pytest.mark.parametrize("folder", ["Junk", "Trash", "Archive"])
def test_junk_trash_and_the_archive_are_never_used(either, sort, folder):
    if folder == "Archive":
        either.create(folder)
    either.add(folder, *(about("Other", n) for n in range(12)), days=30, flags="S")
    either.add("Inbox", other := about("Other", 100), NEW)
    sort(either, ham=[either.source(folder)])
    assert either.messages("Inbox") == [other]


def test_accounts_in_one_tree_do_not_mix(tmp_path, sort):
    (tmp_path / "tree").mkdir()
    work, private = (LocalHome("Maildir", tmp_path / "tree" / name) for name in ("work", "private"))
    furnish(private).account = str(tmp_path / "tree")
    work.create("Bills")
    work.add("Inbox", about("Garden", 101))
    private.add("Inbox", NEW)
    assert sort(private).sorted == 1
    assert len(work.messages("Inbox")) == 1


def test_spam_is_filed_and_mail_that_is_moved_to_junk_is_unlearnt(home, sort, learnt):
    home.add("Inbox", NEW, SPAM[0])
    report = sort(home, move=True)
    assert (report.filed, report.sorted) == (1, 1)
    home.move(about("Choir", 0), "Choir", "Junk")
    sort()
    assert learnt(home, "Choir") == 11


def test_the_history_shows_a_move_and_undo_takes_it_back(either, sort, learnt, spam_filter):
    sort(either)
    either.add("Inbox", NEW)
    sort()
    [entry] = spam_filter.history.search("Garden100")
    assert entry.filed_to == either.source("Garden")
    assert [day.filed for day in spam_filter.history.daily_counts()] == [0]  # none went to Junk
    assert undo(spam_filter).moves == 1
    assert not sort().has_changes
    assert either.messages("Inbox") == [NEW]
    assert (learnt(either, "Inbox"), spam_filter.history.get(entry.number).filed_to) == (0, "")


@pytest.mark.parametrize("moves_first", [False, True])
def test_a_run_that_is_killed_in_a_move_is_completed(
    either, sort, learnt, monkeypatch, moves_first
):
    kind = Maildir if isinstance(either, LocalHome) else ImapFolder
    move = kind.move

    def killed(*arguments):
        if moves_first:
            move(*arguments)
        raise KeyboardInterrupt

    either.add("Inbox", NEW)
    with monkeypatch.context() as patch:
        patch.setattr(kind, "move", killed)
        with pytest.raises(KeyboardInterrupt):
            sort(either)
    sort()
    assert (either.messages("Inbox"), either.messages("Garden").count(NEW)) == ([], 1)
    assert (learnt(either, "Garden"), learnt(either, "Inbox")) == (12, 0)


@pytest.mark.parametrize("how", [forget, SpamFilter.forget_many])
def test_forgetting_erases_it_from_the_sorting_model_for_good(home, sort, learnt, spam_filter, how):
    sort(home)
    how(spam_filter, [about("Garden", 0)])
    assert learnt(home, "Garden") == 11
    home.add("Inbox", NEW)
    sort()
    assert learnt(home, "Garden") == 11


def test_a_lost_sorting_model_is_learnt_again_without_its_own_moves_or_forgotten_mail(
    home, sort, learnt, spam_filter, model
):
    home.add("Inbox", NEW)
    sort(home)
    forget(spam_filter, [about("Garden", 0)])
    shutil.rmtree(model / "sorting")
    sort()
    assert (learnt(home, "Garden"), learnt(home, "Choir")) == (11, 12)


def test_a_dry_run_lists_the_moves_and_changes_nothing(home, spamnb, model):
    home.add("Inbox", NEW.replace(b"Subject: ", b"Subject: =?utf-8?q?=1B[2J?= "))
    for is_first in (True, False):
        before = home.everything()
        [line] = spamnb("sync", home.account, "--sort", "--dry-run").stdout.splitlines()
        assert line.startswith(home.source("Garden") + "\t0.9")
        assert "\x1b" not in line
        assert home.everything() == before
        assert len([*model.glob("sorting/*")]) == (not is_first)
        assert "1 sorted" in spamnb("sync", home.account, "--sort").stdout
        home.add("Inbox", about("Garden", 101))


def test_without_folders_or_a_model_on_disk_it_says_so(maildir, spamnb):
    assert "folders of your own" in spamnb("sync", maildir.root, "--sort", status=3).stderr
    with SpamFilter() as in_memory, Mailboxes() as mailboxes:
        sync = Syncer(in_memory, mailboxes)
        with pytest.raises(InputError, match="a model in a folder"):
            sync.run(PlanChanges(accounts=[str(maildir.root)]), sort=True)


def test_the_choice_in_setup_holds_for_later_runs(home, spamnb):
    def sorts(number, *options):
        home.add("Inbox", new := about("Garden", number))
        spamnb("sync", *options)
        return new in home.messages("Garden")

    spamnb("sync", home.account, "--sort")
    assert not sorts(100)
    spamnb("setup", home.account, "--yes", "--sort")
    assert "1 sorted" in spamnb("sync").stdout  # though no folder has changed
    spamnb("setup", home.account, "--yes")
    assert [sorts(101), sorts(102, "--no-sort"), sorts(103)] == [True, False, True]
    spamnb("setup", home.account, "--yes", "--no-sort", "--move")
    assert not sorts(104)
    spamnb("setup", home.account, "--yes", "--sort")
    spamnb("sync", "--drop", home.account)
    assert not sorts(105, home.account)


def test_only_the_chosen_account_is_sorted(home, spamnb, sort, tmp_path):
    other = furnish(LocalHome("Maildir", tmp_path / "elsewhere"))
    sort(other, sort=False)
    spamnb("setup", home.account, "--yes", "--sort")
    home.add("Inbox", NEW)
    other.add("Inbox", song := about("Choir", 100))
    assert sort(sort=None).sorted == 1
    assert (home.messages("Inbox"), other.messages("Inbox")) == ([], [song])


def test_setup_does_not_remember_sorting_that_cannot_work(maildir, spamnb):
    done = spamnb("setup", maildir.root, "--yes", "--sort", status=3)
    assert "folders of your own" in done.stderr
    spamnb("sync")
