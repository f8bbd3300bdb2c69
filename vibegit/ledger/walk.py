"""Reads new commits from raw objects, parents first.

A commit's SSH signature and its tree can be checked without the ledger's state. In a long walk, helper processes do
that on the other cores: each runs this module, and prints one line for each commit.
"""

import os
import sys
import tempfile
from array import array
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from vibegit.git.commits import Commit, parse_commit, tree_and_parents
from vibegit.git.objects import Objects, Unreadable
from vibegit.git.repository import Git
from vibegit.ledger import helpers
from vibegit.ledger.trees import Trees
from vibegit.model import message
from vibegit.model.errors import Refusal
from vibegit.model.names import folder
from vibegit.signing import sshsig

_IN_MEMORY = 8 << 20  # bytes of the scratch file
_BUFFER = 4096  # bytes. The file is read backwards, so a larger one is filled in vain
_USUAL_SIZE = 3000  # bytes, within which most commits end
_CHUNK = 250  # commits, so that a helper's answers for one fit into its pipe
_CHUNKS_A_HELPER = 6  # fewer would not pay for its start
_MOST_HELPERS = 2  # one is slower than the replay itself, which keeps pace with no more
_MOST_EARLY = 50_000  # commits


class Checked(NamedTuple):
    """A commit, with what is known of it before the replay looks at it."""

    id: str
    commit: Commit
    signer: str | None  # of a good SSH signature
    grown_from: tuple[str, ...] = ()  # trees that are known to give its own, with the files that it names


def check(id_: str, commit: Commit) -> Checked:
    """Verifies the commit's SSH signature."""
    signer = sshsig.signer(commit.payload, commit.signature) if commit.signature else None
    return Checked(id_, commit, signer)


class Walk:
    """The tip and its unknown ancestors, parents first and first parents before the others.

    Each commit is unpacked once, into a scratch file, which is ten times as quick to read again.
    """

    def __init__(self, objects: Objects, tip: str, is_known: Callable[[str], bool] | None) -> None:
        self._gitdir = objects.path
        self._scratch = tempfile.SpooledTemporaryFile(_IN_MEMORY, buffering=_BUFFER)  # noqa: SIM115
        self._order = array("q")  # where each commit starts in the scratch file, after its id and its size
        visited: dict[str, int | None] = {}  # None once it is in the order
        stack = [tip]
        end = 0
        with closing(_Reader(objects)) as reader:
            while stack:
                commit = stack[-1]
                if commit in visited:
                    stack.pop()
                    if (start := visited[commit]) is not None:
                        self._order.append(start)
                        visited[commit] = None
                elif is_known and is_known(commit):
                    stack.pop()
                else:
                    raw, parents = reader.read(commit)
                    visited[commit] = end
                    end += self._scratch.write(b"%s %d\n%s" % (commit.encode(), len(raw), raw))
                    stack += reversed(parents)

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[Checked]:
        """Yields the commits. The first chunk is checked here while the helpers start; they take the rest in turn."""
        chunks = [self._order[start : start + _CHUNK] for start in range(0, len(self), _CHUNK)]
        has_spare_core = (os.process_cpu_count() or 1) > 1
        wanted = min(_MOST_HELPERS, len(chunks) // _CHUNKS_A_HELPER) if has_spare_core else 0
        with self._scratch, ExitStack() as stack:
            pipes = [self._start_helper(stack, chunks[first::wanted]) for first in range(1, wanted + 1)]
            for number, chunk in enumerate(chunks):
                answers = None
                if pipes and number > 0:
                    answers = pipes[(number - 1) % wanted]
                yield from self._check_chunk(chunk, answers)

    def _check_chunk(self, chunk: Sequence[int], answers: IO[str] | None) -> Iterator[Checked]:
        """Takes a helper's answer for each commit. One that it fails to answer for is checked here."""
        for start in chunk:
            id_, commit = _stored_at(self._read_scratch, start)
            words = answers.readline().split() if answers else []
            if words and words[-1] == id_:
                yield Checked(id_, commit, signer=words[0], grown_from=tuple(words[1:-1]))
            else:
                yield check(id_, commit)

    def _read_scratch(self, size: int, start: int) -> bytes:
        self._scratch.seek(start)
        return self._scratch.read(size)

    def _start_helper(self, stack: ExitStack, chunks: Iterable[Sequence[int]]) -> IO[str] | None:
        """Starts a helper, and returns the pipe that it answers on. It ends with that pipe if we are killed."""
        scratch = self._scratch.fileno()
        self._scratch.flush()
        with suppress(OSError), tempfile.TemporaryFile("w+") as work:
            work.writelines(f"{start}\n" for chunk in chunks for start in chunk)
            work.seek(0)
            return helpers.start(
                stack, __name__, str(self._gitdir), str(scratch), stdin=work, pass_fds=[scratch]
            ).stdout
        return None


def _stored_at(read: Callable[[int, int], bytes], start: int) -> tuple[str, Commit]:
    """The id and the commit at a place in the scratch file. `read` takes a size and a place."""
    header, _, raw = read(_USUAL_SIZE, start).partition(b"\n")
    id_, size = header.split()
    if len(raw) < int(size):
        raw = read(int(size), start + len(header) + 1)
    return id_.decode(), parse_commit(raw[: int(size)])


class _Reader:
    """Reads commits one by one, and in bulk once the walk has turned out to be long."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._count = 0
        self._coming: Generator[tuple[str, bytes]] | None = None
        self._early: dict[str, bytes] = {}  # those that came before they were asked for

    def read(self, commit: str) -> tuple[bytes, tuple[str, ...]]:
        """A commit's raw bytes, and its parents."""
        self._count += 1
        if self._count == _CHUNK:
            self._coming = self._objects.read_ahead(commit)
        raw = self._early.pop(commit, None) or self._next_coming(commit) or self._read_alone(commit)
        tree, parents = tree_and_parents(raw)
        if not tree:
            raise Unreadable(commit, "it is not a commit")
        return raw, parents

    def _next_coming(self, commit: str) -> bytes | None:
        """Reads on until the commit comes, unless too many others come first."""
        while self._coming and len(self._early) < _MOST_EARLY and (found := next(self._coming, None)):
            id_, raw = found
            if id_ == commit:
                return raw
            self._early[id_] = raw
        return None

    def _read_alone(self, commit: str) -> bytes:
        try:
            return self._objects.read(commit)
        except Unreadable:
            if not self._objects.has(commit) and Git.at(self._objects.path).is_shallow():
                cause = f"the ledger's history is missing from {commit[:12]} back, as this clone is shallow"
                raise Refusal("history_missing", cause, "git vibe sync") from None
            raise

    def close(self) -> None:
        if self._coming:
            self._coming.close()


# The helper process


def _answers(objects: Objects, scratch: int, work: Iterable[str]) -> Iterator[str]:
    """For each commit: its signer, the trees that it grew from, and its id. A bad signature gets an empty line."""
    trees = Trees(objects)
    previous: dict[str, str] = {}  # the last commit's tree, which is mostly the next one's base
    for start in work:
        id_, commit = _stored_at(partial(os.pread, scratch), int(start))
        bases = dict.fromkeys([previous.get(parent) or objects.commit(parent).tree for parent in commit.parents])
        previous = {id_: commit.tree}
        signer = check(id_, commit).signer
        if not signer:
            yield "\n"
        elif _grows_from(trees, bases, commit):
            yield f"{signer} {' '.join(bases)} {id_}\n"
        else:
            yield f"{signer} {id_}\n"


def _grows_from(trees: Trees, bases: Iterable[str], commit: Commit) -> bool:
    try:
        stream, files = message.placement(commit.message)
        return trees.grow(bases, folder(stream), files) == commit.tree
    except Refusal:
        return False


if __name__ == "__main__":
    sys.stdout.writelines(_answers(Objects(Path(sys.argv[1])), int(sys.argv[2]), sys.stdin))
