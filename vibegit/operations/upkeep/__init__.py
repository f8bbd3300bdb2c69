"""Sets a repository up, and keeps it healthy."""
