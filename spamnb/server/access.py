"""Who may use and train which model."""

import hashlib
import os
import pwd
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from spamnb.server.protocol import RefusalError, RequestHead

_MAX_NAME_LENGTH = 200
_HASHED = "%%"  # begins the folder of a longer name


@dataclass(frozen=True)
class Access:
    users: Path | None  # the folder of the users' models; without one, `User` is ignored
    allow_learn: bool
    trusted: frozenset[int]  # the accounts that may act for any user, and train the site's model

    def folder_for(self, head: RequestHead, peer: int | None) -> Path | None:
        """The model that a request is for: a user's folder, or None for the site's.

        `peer` is the client's user id. Over TCP there is none, and `User` has to be believed.
        """
        is_training = head.verb == "TELL"
        if is_training and not self.allow_learn:
            raise RefusalError(os.EX_UNAVAILABLE, "learning is off; serve with --allow-learn")
        if self.users is None or head.user is None:
            may_train = self.users is None if peer is None else peer in self.trusted
            if is_training and not may_train:
                raise _forbidden("only a trusted account may train the site's model (--trust)")
            return None
        if not (peer is None or peer in self.trusted or peer == account_id(head.user)):
            raise _forbidden("this account may act only for itself (--trust)")
        folder = self.users / folder_name(head.user)
        if not folder.is_symlink():
            return folder
        if is_training:
            raise _forbidden("the user's model is a link, which is never followed")
        return None


def folder_name(user: str) -> str:
    """One harmless path component for each user. Case matters only in an account's name.

    >>> folder_name("Ann@Example.org"), folder_name("../x")
    ('ann@example.org', '%2E.%2Fx')
    """
    if user != user.lower() and account_id(user) is None:
        user = user.lower()
    name = quote(user, safe="@+", errors="surrogateescape")
    if len(name) > _MAX_NAME_LENGTH:
        return _HASHED + hashlib.sha256(name.encode()).hexdigest()
    return "%2E" + name[1:] if name.startswith(".") else name


def user_name(folder: str) -> str:
    """The reverse of `folder_name`. A name that was too long is known only by its hash."""
    return folder if folder.startswith(_HASHED) else unquote(folder)


def account_id(name: str) -> int | None:
    with suppress(KeyError, ValueError):
        return pwd.getpwnam(name).pw_uid
    return None


def _forbidden(reason: str) -> RefusalError:
    return RefusalError(os.EX_NOPERM, reason)
