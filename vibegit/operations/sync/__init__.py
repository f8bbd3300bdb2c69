"""Shares the ledger between clones, and says which keys and commits to believe."""
