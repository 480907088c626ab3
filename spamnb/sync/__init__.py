"""Following mailboxes, and learning from what a person does in them."""
