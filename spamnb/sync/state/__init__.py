"""What sync stores between runs."""
