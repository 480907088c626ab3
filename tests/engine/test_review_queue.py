import sqlite3
from contextlib import closing

from spamnb.engine.review_queue import ReviewQueue


def test_a_queue_that_cannot_be_written_is_still_listed_without_expired_texts(tmp_path):
    queue = ReviewQueue(tmp_path)
    queue.add([("an old text", None), ("a new text", None)])
    with closing(sqlite3.connect(tmp_path / "queue.sqlite", isolation_level=None)) as other:
        other.execute("UPDATE queue SET time = 0 WHERE rowid = 1")
        other.execute("BEGIN IMMEDIATE")  # unlike permissions, a lock holds for root too
        assert [each.text for each in queue.texts()] == ["a new text"]
