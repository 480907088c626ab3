"""A stored online classifier over any features and classes. It knows nothing of mail."""
