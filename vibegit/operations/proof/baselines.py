"""Remembers which tests a base has, so that the next proof against it runs the suite once less."""

import hashlib
from pathlib import Path

import msgspec

from vibegit.files import replace_file
from vibegit.model.proof import Terms
from vibegit.operations.proof.cell import Outcome
from vibegit.operations.proof.results import Results

_Stored = tuple[int | None, Results | None]


class Baselines:
    """A remembered baseline never stands in for a control: that must be seen to fail now."""

    def __init__(self, folder: Path, *, recall: bool, keep: bool) -> None:
        self._folder, self._recall, self._keep = folder, recall, keep

    def get(self, tree: str, terms: Terms) -> Outcome | None:
        try:
            exit_code, results = msgspec.msgpack.decode(self._path(tree, terms).read_bytes(), type=_Stored)
        except (OSError, msgspec.DecodeError):
            return None
        return Outcome(terms, tree, exit_code, prepared=True, results=results) if self._recall else None

    def put(self, outcome: Outcome) -> None:
        if self._keep and not outcome.trouble and not outcome.killed:
            replace_file(
                self._path(outcome.tree, outcome.terms), msgspec.msgpack.encode((outcome.exit_code, outcome.results))
            )

    def _path(self, tree: str, terms: Terms) -> Path:
        key = msgspec.json.encode((tree, terms.verify, terms.setup, terms.link, terms.junit))
        return self._folder / hashlib.sha256(key).hexdigest()[:32]
