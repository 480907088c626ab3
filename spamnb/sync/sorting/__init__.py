"""`sync --sort`: filing new mail in the user's own folders, with a model for each inbox."""
