"""The file in a user's model that names the site's model, with which it is blended.

The daemon writes it, so that every command gives the same verdicts as the daemon.
"""

import os
from contextlib import suppress

from spamnb.atomic import replacing
from spamnb.errors import ModelError
from spamnb.store.database import Database

_NAME = "site"


def linked_site(user: Database) -> str | None:
    if user.file is None:
        return None
    link = user.file.with_name(_NAME)
    try:
        return os.fsdecode(link.read_bytes()).removesuffix("\n")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except OSError as error:
        raise ModelError(f"cannot read {link}: {error.strerror}; check its permissions") from error


def check_linked(user: Database, site: Database) -> None:
    if site.file and not site.file.exists():
        raise ModelError(
            f"the model in {user.name} lies on top of a site's model in {site.name}, now gone; "
            f"run the daemon with the site's new place, or remove {user.name}/{_NAME}"
        )


def link_site(user: Database, site: Database) -> None:
    """Write the link, if both models exist. Errors are ignored, so as not to fail a verdict."""
    if user.file is None or linked_site(user) == site.location:
        return
    if site.file and not site.file.exists():
        return
    with suppress(OSError):
        mode = user.file.stat().st_mode & 0o666
        with replacing(user.file.with_name(_NAME), mode) as link:
            link.write(os.fsencode(f"{site.location}\n"))
