"""Remembers which tests a tree has, for runners that can only find out by running them all."""

import hashlib
import os
from pathlib import Path

import msgspec

from vibegit.files import replace_file
from vibegit.model.proof import Terms
from vibegit.proof.trial import Outcome
from vibegit.toolchains.results import Case, Report, TestId

_Stored = list[tuple[TestId, Case]]


class RememberedTests:
    """A remembered list can clear the work, but never accuse it: the tests of a tree depend on the machine too."""

    def __init__(self, folder: Path, *, recall: bool, keep: bool) -> None:
        self._folder, self._recall, self._keep = folder, recall, keep

    def get(self, tree: str, terms: Terms) -> Outcome | None:
        if not self._recall:
            return None
        try:
            cases = msgspec.msgpack.decode(self._path(tree, terms).read_bytes(), type=_Stored)
        except (OSError, msgspec.DecodeError):
            return None
        return Outcome(tree=tree, report=Report(cases=dict(cases)))

    def put(self, tree: str, terms: Terms, outcome: Outcome) -> None:
        if self._keep and outcome.report and outcome.ok:
            replace_file(self._path(tree, terms), msgspec.msgpack.encode(list(outcome.report.cases.items())))

    def _path(self, tree: str, terms: Terms) -> Path:
        key = (tree, terms.verify, terms.setup, terms.link, terms.junit, terms.known_failures, os.environb.get(b"PATH"))
        return self._folder / hashlib.sha256(msgspec.msgpack.encode(key)).hexdigest()[:32]
