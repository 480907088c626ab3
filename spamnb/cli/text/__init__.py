"""The subcommands of `spamnb text`, and what they share."""
