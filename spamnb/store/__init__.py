"""What a model keeps: the ledger of learnt messages, and a snapshot of their counts."""
