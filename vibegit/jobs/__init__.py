"""Runs one command in one checkout: its environment and its supervision."""
