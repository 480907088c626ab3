"""Splitting any amount of mail into shards that fit in memory, each a fair sample of the whole."""

import errno
import math
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile, gettempdir

import numpy as np
import zstandard

from spamnb.errors import SpamnbError
from spamnb.filter.profile import Boilerplate
from spamnb.filter.reader import Prepared
from spamnb.filter.reading import Reading
from spamnb.mail.excerpt import Excerpt

MAX_MESSAGES = 6000


def shards(messages: Iterable[Prepared], boilerplate: Boilerplate) -> Iterator[Reading]:
    """Shards of one size, with each message once. They wait in an unnamed private file.

    Identities are digests, so their order is a shuffle that the order of arrival cannot change.
    """
    spans: dict[int, tuple[int, int]] = {}  # by identity: where in the file, and how long
    unpack = zstandard.ZstdDecompressor().decompress
    try:
        with TemporaryFile() as spool:

            def excerpt(identity: int) -> Excerpt:
                start, length = spans[identity]
                spool.seek(start)
                return Excerpt.from_bytes(unpack(spool.read(length)))

            for message in messages:
                spans[message.identity] = spool.tell(), spool.write(message.packed)
            if not spans:
                return
            count = math.ceil(len(spans) / MAX_MESSAGES)
            for identities in np.array_split(np.array(sorted(spans), np.int64), count):
                excerpts = list(map(excerpt, identities.tolist()))
                yield Reading.of_excerpts(identities, excerpts, boilerplate)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise SpamnbError(
            f"there is no room for the unlabelled mail in {gettempdir()}; set TMPDIR elsewhere"
        ) from error
