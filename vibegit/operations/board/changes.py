"""Reads the runs' diffs for the board: those of `git vibe diff`, with secrets masked, and cut to fit a page."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

import msgspec

from vibegit.model.errors import Refusal
from vibegit.model.run import Run
from vibegit.model.secrets import MASK, SHORTEST
from vibegit.model.text import clip, printable
from vibegit.operations import leaks
from vibegit.operations.proving.reading import reading_engine
from vibegit.operations.runs import diff, prove
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace
from vibegit.proof.engine import Engine
from vibegit.toolchains import paths

SECONDS = 15  # after which no further diff is read
BYTES = 5_000_000  # the same
FILES_OF_A_RUN = 200
LINES_OF_A_RUN = 2000
LINES_OF_A_FILE = 500
LINE = 400  # characters
TOO_LARGE_TO_READ = 100_000  # changed lines, past which only the files are listed


class Changes(NamedTuple):
    """The diffs of a page. Each has `files` and `more_files`, or else says why it is `absent`."""

    by_run: dict[str, View]
    left_out: list[str]  # the runs whose results this clone has, and for which there was no room or time

    @property
    def shown(self) -> int:
        return sum("files" in change for change in self.by_run.values())


def read(space: Workspace, runs: Sequence[Run], most: int) -> Changes:
    """The changes of the runs whose results this clone has, in order, until `most` or another limit is reached."""
    here = [run for run in runs if _has_result(space, run)]
    by_run: dict[str, View] = {}
    until = time.monotonic() + SECONDS
    room = BYTES
    with ExitStack() as stack:
        engine = cache(lambda: stack.enter_context(reading_engine(space)))
        for run in here[:most]:
            if room <= 0 or time.monotonic() > until:
                break
            space.console.progress("reading diffs", len(by_run) / min(most, len(here)))
            try:
                by_run[run.id] = _change(space, engine(), run)
            except Refusal, OSError:  # whose words may name this machine's folders
                by_run[run.id] = {"absent": "the clone that wrote this page could not read it"}
            room -= len(msgspec.json.encode(by_run[run.id]))
    return Changes(by_run, left_out=[run.id for run in here if run.id not in by_run])


def _has_result(space: Workspace, run: Run) -> bool:
    """Whether the run changed something, and this clone has that."""
    if run.end and run.end.size and not run.end.size.files:
        return False
    try:
        prove.require_result(space, run)
    except Refusal:
        return False
    return True


def _change(space: Workspace, proofs: Engine, run: Run) -> View:
    if leak := leaks.recorded(space.ledger, run):  # this environment may not know the value, and so could not mask it
        return {"absent": f"it holds {leak}"}
    leaks.learn_linked_secrets(space, run.terms.link)
    size = run.end.size if run.end else None
    is_huge = size is not None and size.added + size.removed > TOO_LARGE_TO_READ
    files = diff.files(space, proofs, run, stat=is_huge)
    shown = {}
    room = LINES_OF_A_RUN
    for file in sorted(files, key=_least_wanted_last)[:FILES_OF_A_RUN]:
        hunks = _first_lines(file.get("hunks", []), min(room, LINES_OF_A_FILE))
        room -= sum(len(hunk["lines"]) for hunk in hunks)
        shown[file["path"]] = _fit_to_share(space, run, file, hunks)
    in_order = [shown[file["path"]] for file in files if file["path"] in shown]
    return {"files": in_order, "more_files": len(files) - len(shown)}


def _least_wanted_last(file: View) -> tuple[bool, bool]:
    """Sorts changed expectations first and code next, so that a long lock file or manual cannot crowd them out."""
    return file["role"] != "expectation", not paths.is_source(file["path"])


def _first_lines(hunks: list[View], room: int) -> list[View]:
    kept = []
    for hunk in hunks:
        if room > 0:
            kept.append(hunk | {"lines": hunk["lines"][:room]})
        room -= len(hunk["lines"])
    return kept


def _fit_to_share(space: Workspace, run: Run, file: View, hunks: list[View]) -> View:
    """The file with only these hunks. Masking comes before clipping, which could leave half a secret."""
    pieces = _secret_lines(space, run, file["path"]) if hunks else []

    def masked(text: str) -> str:
        for piece in pieces:
            text = text.replace(piece, MASK)
        return clip(text, LINE)

    def fit(hunk: View) -> View:
        # The end of a heading is the start of some earlier line, which git may have cut inside a secret.
        heading = hunk["heading"].partition(" @@")[0] + " @@" if pieces else hunk["heading"]
        return hunk | {"heading": heading, "lines": [line[:1] + masked(line[1:]) for line in hunk["lines"]]}

    lines = [line for hunk in hunks for line in hunk["lines"]]
    changed = sum(line.startswith(("+", "-")) for line in lines)
    return file | {
        "path": printable(space.secrets.mask(file["path"])),
        "header": list(map(space.secrets.mask, file.get("header", []))),
        "hunks": list(map(fit, hunks)),
        "more_lines": max(file["added"] + file["removed"] - changed, 0),
    }


def _secret_lines(space: Workspace, run: Run, path: str) -> list[str]:
    """The lines of each secret that the file holds, before or after the change, longest first.

    The whole file is searched, since a hunk may show only the middle of a key.
    """
    objects = space.objects
    pieces: set[str] = set()
    for commit in (run.launch.base, prove.require_result(space, run)):
        item = objects.item(objects.commit(commit).tree, path)
        if item and not item.is_folder and not item.is_submodule:
            for secret in space.secrets.found_in(objects.read(item.id).decode(errors="replace")):
                pieces.update(line.strip() for line in secret.splitlines())
    return sorted((piece for piece in pieces if len(piece) >= SHORTEST), key=len, reverse=True)
