"""Messages and mailboxes: bytes in, excerpts and identities out."""
