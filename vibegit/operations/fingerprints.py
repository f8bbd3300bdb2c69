"""Takes the fingerprints of a run's work, and finds the runs whose work a commit may hold."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vibegit.git import patches
from vibegit.git.repository import Git
from vibegit.ledger.reader import Ledger
from vibegit.model.events import Fingerprints, Size
from vibegit.model.names import DATED
from vibegit.model.run import Run

MOST_FILES = 40  # of a run, whose own digests are kept
_MOST_COMMITS = 250
_MOST_ALIKE = 20  # the runs that are looked at for one mark
_REPORTS = ".vibe/reports/"
_TRAILER = re.compile(rf"(?m)^(?:Vibe-)?Run: ({DATED.pattern})$")


class Work(NamedTuple):
    """What one commit changes, compared with its first parent."""

    commit: str
    parents: list[str]
    message: str
    files: dict[str, str]  # the digest of each file's change, reports aside
    digest: str  # of all of those
    named: list[str]  # the runs that its reports and trailers name, which is only a lead


def work_in(git: Git, *revisions: str) -> list[Work]:
    """The work of each commit that `git rev-list` gives for these arguments, newest first."""
    listing = git.raw("rev-list", "--no-commit-header", "--format=%H %P%x00%B%x00", *revisions)
    fields = listing.decode(errors="replace").split("\0")
    commits = [(ids.split(), message) for ids, message in zip(fields[:-1:2], fields[1::2], strict=True)]
    pairs = [(ids[1] if ids[1:] else None, ids[0]) for ids, _ in commits]
    found = []
    for (ids, message), digests in zip(commits, patches.file_digests(git, pairs), strict=True):
        files = _without_reports(digests)
        reports = [path.removeprefix(_REPORTS).removesuffix(".md") for path in digests if path not in files]
        named = [*reports, *(each[0] for each in _TRAILER.findall(message))]
        found.append(Work(ids[0], ids[1:], message, files, _digest(files), named))
    return found


def of(git: Git, base: str, result: str) -> Fingerprints | None:
    """The fingerprints of the work between two commits, if there is any."""
    (digests,) = patches.file_digests(git, [(base, result)])
    files = _without_reports(digests)
    if not files:
        return None
    series = work_in(git, "--no-merges", f"--max-count={_MOST_COMMITS + 1}", f"{base}..{result}")
    commits = [work.digest for work in reversed(series) if work.files]
    return Fingerprints(
        whole=_digest(files),
        commits=tuple(commits) if 1 < len(commits) <= _MOST_COMMITS else (),
        files=tuple(files.values())[:MOST_FILES],
    )


def size(git: Git, base: str, result: str) -> Size:
    counts = _without_reports(patches.line_counts(git, base, result)).values()
    return Size(files=len(counts), added=sum(added for added, _ in counts), removed=sum(lost for _, lost in counts))


class Leads:
    """The runs that some commits point to. Each is read from the index once."""

    def __init__(self, ledger: Ledger, works: Sequence[Work]) -> None:
        self._ledger = ledger
        self._runs: dict[str, Run | None] = {}
        marks = {mark for work in works for mark in (*self._sure_marks(work), *work.files.values())}
        self._marked = ledger.read(lambda index: index.marked(marks))

    def to_whole(self, work: Work) -> list[Run]:
        """The runs that the commit names, is the result of, merges, or has the same change as."""
        return self._load([*work.named, *self._having(self._sure_marks(work))])

    def to_parts(self, work: Work) -> list[Run]:
        """The runs that made the same change to one of its files."""
        return self._load(self._having(work.files.values()))

    def _sure_marks(self, work: Work) -> list[str]:
        return [work.commit, *work.parents[1:], work.digest]

    def _having(self, marks: Iterable[str]) -> list[str]:
        return [stream for mark in marks for stream in self._marked.get(mark, [])[-_MOST_ALIKE:]]

    def _load(self, streams: Iterable[str]) -> list[Run]:
        found = []
        for stream in dict.fromkeys(streams):
            if stream not in self._runs:
                state = self._ledger.state(stream) if stream.isascii() else None
                self._runs[stream] = state if isinstance(state, Run) else None
            if run := self._runs[stream]:
                found.append(run)
        return found


def _without_reports[T](by_path: dict[str, T]) -> dict[str, T]:
    return {path: value for path, value in by_path.items() if not (path.startswith(_REPORTS) and path.endswith(".md"))}


def _digest(files: dict[str, str]) -> str:
    return hashlib.sha256(" ".join(files.values()).encode()).hexdigest()[:32]
