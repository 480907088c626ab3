"""As much of CSS as decides whether a reader sees a text. Every step takes linear time."""
