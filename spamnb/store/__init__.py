"""A model's storage: the ledger of learnt messages, and counts that are derived from it.

The `ledger` is a SQL database with each message's label, weight and excerpt. A `replica` keeps the
weighted sum of their features in memory, as a `state`, and catches up through the log of
`revisions` when another process writes. A `snapshot` is a disposable copy of a state on disk.
"""
