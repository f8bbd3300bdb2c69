"""Brings the user's repository, configuration and options to the proof engine."""
