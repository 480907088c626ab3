"""Following mailboxes, and learning from what a person does in them.

`Syncer` is the entry point, and `run` has the order of one run. A *source* is a folder's path or
URL, a *key* is a message's id within one folder, and a *copy* is a message in one folder. The
*plan* says which folders are followed. To *file* is to move new spam to Junk, and to *sort* is to
move new ham to the user's own folders.
"""
