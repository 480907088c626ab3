"""A person's Inbox, Junk, Trash and Sent, in each format, and what the person does in them."""

import mailbox
import os
import re
import time
from contextlib import closing
from datetime import UTC, datetime

from spamnb.filter import Origin
from spamnb.sync.state.messages import Delivery
from tests.dovecot import Mailbox
from tests.letters import letters

HAM, SPAM = letters("ham", 80), letters("spam", 80, 1000)
FOLDERS = ("Inbox", "Junk", "Trash", "Sent")
DAY = 86_400
IMAP_FLAGS = {"S": "\\Seen", "R": "\\Answered", "F": "\\Flagged"}
SIGNS = {Origin.PERSON: "!", Origin.FOLDER: ""}
SIGNS |= dict.fromkeys([Origin.UNCORRECTED, Origin.KEPT, Origin.VERDICT], "=")


def label(spam_filter, message):
    """How the model holds a message, if at all: "ham" or "spam", and where the label came from.

    "!" is a person's act, "?" a guess, "=" the filter's own verdict, and no sign a folder.
    """
    for spam, origin in spam_filter.labels_of([Delivery.of(message).identity]).values():
        return ("spam" if spam else "ham") + SIGNS.get(origin, "?")
    return None


def later(monkeypatch, days):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + days * DAY)


def message_id(raw):
    return re.search(rb"Message-ID: <.*?>", raw)[0]


class LocalHome:
    """Written by Python's `mailbox` module, as an independent mail program."""

    def __init__(self, kind, root):
        self.kind, self.root = kind, root
        root.mkdir()
        for folder in FOLDERS:
            self._open(folder).close()

    def source(self, folder):
        return str(self.root / folder)

    def add(self, folder, *messages, days=0, flags=""):
        """`flags` are a Maildir's letters."""
        when = time.time() - days * DAY
        with closing(self._open(folder)) as box:
            for raw in messages:
                if self.kind == "mbox":
                    box.add(b"From - %b\n%b" % (time.asctime(time.gmtime(when)).encode(), raw))
                    continue
                key = box.add(raw)
                name = f"new/{key}" if self.kind == "Maildir" else str(key)
                os.utime(path := self.root / folder / name, (when, when))
                if flags:
                    path.rename(self.root / folder / f"cur/{key}:2,{flags}")

    def mark(self, folder, raw, flag):
        with closing(self._open(folder)) as box:
            key = self._key(box, raw)
            message = box[key]
            column = ["Seen", "Answered", "Flagged", "Deleted"].index(flag)
            if self.kind == "Maildir":
                message.set_subdir("cur")
                message.add_flag("SRFT"[column])
            elif self.kind == "mbox":
                message.add_flag("RAFD"[column])
            elif flag == "Deleted":
                (self.root / folder / str(key)).rename(self.root / folder / f",{key}")
                return
            else:
                box.set_sequences({["cur", "replied", "flagged"][column]: [key]})
                return
            box[key] = message

    def set_keyword(self, folder, raw, keyword):
        """In place of any other, as Dovecot writes it in a Maildir."""
        known = ["work", "$Junk", "$NotJunk", "Junk", "NonJunk"]
        lines = "".join(f"{number} {each}\n" for number, each in enumerate(known))
        (self.root / folder / "dovecot-keywords").write_text(lines)
        [path] = [each for each in (self.root / folder).glob("*/*") if each.read_bytes() == raw]
        name, _, letters = path.name.partition(":2,")
        letters = letters.rstrip("abcde") + "abcde"[known.index(keyword)]
        path.rename(self.root / folder / f"cur/{name}:2,{letters}")

    def create(self, folder):
        self._open(folder).close()

    def copy(self, raw, folder, destination):
        with closing(self._open(folder)) as box, closing(self._open(destination)) as other:
            other.add(box[self._key(box, raw)])

    def delete(self, folder, raw):
        with closing(self._open(folder)) as box:
            box.remove(self._key(box, raw))

    def move(self, raw, folder, destination):
        self.copy(raw, folder, destination)
        self.delete(folder, raw)

    def messages(self, folder):
        with closing(self._open(folder)) as box:
            return sorted(map(box.get_bytes, box.keys()))

    def everything(self):
        files = filter(os.path.isfile, self.root.rglob("*"))
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}

    def _open(self, folder):
        return getattr(mailbox, self.kind)(self.root / folder)

    def _key(self, box, raw):
        return next(key for key in box.iterkeys() if message_id(raw) in box.get_bytes(key))


class ImapHome:
    JUNK = "Unerwünschte Post"

    def __init__(self, server):
        self.server, self.box = server, Mailbox(server)
        self.url = self.box.url
        self.names = dict(zip(FOLDERS, ["INBOX", self.JUNK, "Trash", "Outgoing"], strict=True))

    def source(self, folder):
        return f"{self.url}/{self.names[folder]}"

    def add(self, folder, *messages, days=0, flags=""):
        when = datetime.fromtimestamp(time.time() - days * DAY, UTC)
        self.box.add(self.names[folder], messages, [IMAP_FLAGS[each] for each in flags], when)

    def mark(self, folder, raw, flag):
        self._do(folder, raw, "add_flags", [f"\\{flag}"])

    def set_keyword(self, folder, raw, keyword):
        self._do(folder, raw, "remove_flags", ["$Junk", "$NotJunk", "Junk", "NonJunk"])
        self._do(folder, raw, "add_flags", [keyword])

    def create(self, folder):
        self.box.create(self.names.setdefault(folder, folder))

    def copy(self, raw, folder, destination):
        self._do(folder, raw, "copy", self.names[destination])

    def delete(self, folder, raw):
        self.mark(folder, raw, "Deleted")
        self._do(folder, raw, "uid_expunge")

    def move(self, raw, folder, destination):
        self._do(folder, raw, "move", self.names[destination])

    def messages(self, folder):
        return sorted(raw.replace(b"\r", b"") for raw, _ in self.box.contents(self.names[folder]))

    def everything(self):
        return {name: self.box.contents(name) for name in self.names.values()}

    def _do(self, folder, raw, action, *arguments):
        with self.server.client(self.box.user) as client:
            client.select_folder(self.names[folder])
            uids = client.search(["HEADER", "Message-ID", message_id(raw).split()[1]])
            getattr(client, action)(uids[:1], *arguments)
