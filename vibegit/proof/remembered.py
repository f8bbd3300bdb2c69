"""Remembers which trees have just passed; and which tests a tree has, for runners that cannot list them."""

import hashlib
import os
import time
from pathlib import Path

import msgspec

from vibegit.files import replace_file
from vibegit.model.proof import Terms
from vibegit.proof.trial import Outcome
from vibegit.toolchains.results import Case, Report, TestId

_JUST = 600  # seconds
_OF_THE_SHELL = (b"PWD", b"OLDPWD", b"SHLVL", b"_", b"GIT_PREFIX", b"VIBE_PROCESS_MARKS")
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
        except OSError, msgspec.DecodeError:
            return None
        return Outcome(tree=tree, report=Report(cases=dict(cases)))

    def put(self, tree: str, terms: Terms, outcome: Outcome) -> None:
        if self._keep and outcome.report and outcome.ok:
            replace_file(self._path(tree, terms), msgspec.msgpack.encode(list(outcome.report.cases.items())))

    def note_pass(self, tree: str, terms: Terms) -> None:
        if self._keep:
            replace_file(self._path(tree, terms).with_suffix(".passed"), _environment())

    def has_just_passed(self, tree: str, terms: Terms) -> bool:
        """Whether the whole verifier passed on this tree a moment ago, with the same variables."""
        path = self._path(tree, terms).with_suffix(".passed")
        try:
            return (
                self._recall and 0 <= time.time() - path.stat().st_mtime < _JUST and path.read_bytes() == _environment()
            )
        except OSError:
            return False

    def _path(self, tree: str, terms: Terms) -> Path:
        key = (tree, terms.verify, terms.setup, terms.link, terms.junit, terms.known_failures, os.environb.get(b"PATH"))
        return self._folder / hashlib.sha256(msgspec.msgpack.encode(key)).hexdigest()[:32]


def _environment() -> bytes:
    """A digest of the variables, less those that differ from one command to the next."""
    variables = sorted(item for item in os.environb.items() if item[0] not in _OF_THE_SHELL)
    return hashlib.sha256(msgspec.msgpack.encode(variables)).digest()
