"""The SQL that reads a ledger of format 1, and the SQL that turns it into format 2.

Reading changes nothing, so it needs no permission to write. The first writer migrates, in the same
transaction as its own change. Format 1 knew only whether a person gave a label, and had no tags
or commands.
"""

from spamnb.store.roster import Origin

_ORIGIN = f"CASE person WHEN 0 THEN {Origin.VERDICT:d} ELSE {Origin.PERSON:d} END"

MESSAGES_OF_FORMAT_1 = f"""(SELECT *, {_ORIGIN} AS origin, 0 AS as_of, CAST(NULL AS BYTEA) AS tags,
    CAST(NULL AS TEXT) AS command FROM messages) AS messages"""

STATEMENTS = (
    f"UPDATE messages SET person = {_ORIGIN}",
    "ALTER TABLE messages RENAME COLUMN person TO origin",
    "ALTER TABLE messages ADD COLUMN as_of BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE messages ADD COLUMN tags BYTEA",
    "ALTER TABLE messages ADD COLUMN command TEXT",
    "UPDATE format SET version = 2",
)
