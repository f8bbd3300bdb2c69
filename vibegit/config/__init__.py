"""Reads the files that people write: configuration, manifests, specs and reports."""
