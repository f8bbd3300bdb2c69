"""Confines jobs. One policy says what a job may do, and bubblewrap, Landlock or Seatbelt enforces it."""

from vibegit.git.repository import Repository
from vibegit.jobs.sandbox.choice import choose, nests, require
from vibegit.jobs.sandbox.turns import isolates, turn

__all__ = ["choose", "has_overlays", "isolates", "nests", "require", "turn"]


def has_overlays(repository: Repository) -> bool:
    mechanism = choose(repository).mechanism
    return mechanism is not None and mechanism.overlays
