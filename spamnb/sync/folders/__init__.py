"""Finding, reading and moving mail in folders of any kind, on disk or over IMAP."""
