import pwd

import pytest

from spamnb.server.access import Access, folder_name
from spamnb.server.protocol import RefusalError, RequestHead

ROOT, NOBODY, TCP = 0, pwd.getpwnam("nobody").pw_uid, None


def outcome(users, verb, user, peer):
    try:
        folder = Access(users, True, frozenset([ROOT])).folder_for(
            RequestHead(verb, (1, 5), user), peer
        )
    except RefusalError as refusal:
        return refusal.code
    return folder.name if folder else "site"


@pytest.mark.parametrize(
    ("verb", "user", "peer", "with_users", "without"),
    [
        ("CHECK", "ann", ROOT, "ann", "site"),
        ("CHECK", "ann", TCP, "ann", "site"),
        ("CHECK", "nobody", NOBODY, "nobody", "site"),
        ("CHECK", "root", NOBODY, 77, "site"),
        ("CHECK", "ann", NOBODY, 77, "site"),
        ("CHECK", None, NOBODY, "site", "site"),
        ("TELL", "ann", ROOT, "ann", "site"),
        ("TELL", "ann", TCP, "ann", "site"),
        ("TELL", "nobody", NOBODY, "nobody", 77),
        ("TELL", "ann", NOBODY, 77, 77),
        ("TELL", None, ROOT, "site", "site"),
        ("TELL", None, NOBODY, 77, 77),
        ("TELL", None, TCP, 77, "site"),
    ],
)
def test_who_may_use_which_model(tmp_path, verb, user, peer, with_users, without):
    assert outcome(tmp_path, verb, user, peer) == with_users
    assert outcome(None, verb, user, peer) == without


def test_names_stay_in_the_folder_and_apart(tmp_path):
    names = ["..", ".", "%2e", "../site", "/etc", "a/b", "a%2fb", "a\\b", "é", "\udcff", "x" * 999]
    folders = {(tmp_path / folder_name(name)).resolve() for name in names}
    assert len(folders) == len(names)
    for folder in folders:
        folder.mkdir()
        assert folder.parent == tmp_path.resolve()


def test_a_link_is_not_followed(tmp_path):
    (tmp_path / "ann").symlink_to(tmp_path.parent)
    assert outcome(tmp_path, "CHECK", "ann", ROOT) == "site"
    assert outcome(tmp_path, "TELL", "ann", ROOT) == 77
