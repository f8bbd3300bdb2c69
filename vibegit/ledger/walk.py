"""Reads new commits from raw objects, parents first.

A commit's SSH signature and its tree can be checked without the ledger's state. In a long walk, helper processes do
that on the other cores: each runs this module, and prints one line for each commit.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

from vibegit.git.commits import Commit, parse_commit, tree_and_parents
from vibegit.git.objects import Objects, Unreadable
from vibegit.ledger.trees import Trees
from vibegit.model import message
from vibegit.model.errors import Refusal
from vibegit.model.names import folder
from vibegit.signing import sshsig

_Stored = tuple[str, int, int]  # a commit's id, and its start and size in the scratch file
_IN_MEMORY = 8 << 20  # bytes of the scratch file
_CHUNK = 500  # commits
_MOST_HELPERS = 2  # the replay itself keeps pace with no more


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
        self._scratch = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._order: list[_Stored] = []
        visited: dict[str, _Stored | None] = {}  # None once it is in the order
        stack = [tip]
        end = 0
        while stack:
            commit = stack[-1]
            if commit in visited:
                stack.pop()
                if stored := visited[commit]:
                    self._order.append(stored)
                    visited[commit] = None
            elif is_known and is_known(commit):
                stack.pop()
            else:
                raw, parents = _read(objects, commit)
                self._scratch.write(raw)
                visited[commit] = (commit, end, len(raw))
                end += len(raw)
                stack += reversed(parents)

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[Checked]:
        """Yields the commits. The first chunk is checked here while the helpers start; they take the rest in turn."""
        chunks = [self._order[start : start + _CHUNK] for start in range(0, len(self), _CHUNK)]
        spare_cores = (os.cpu_count() or 1) - 1
        wanted = min(spare_cores, _MOST_HELPERS, len(chunks) // 3)
        with self._scratch, ExitStack() as stack:
            helpers = [self._start_helper(stack, chunks[first::wanted]) for first in range(1, wanted + 1)]
            for number, chunk in enumerate(chunks):
                answers = None
                if helpers and number > 0:
                    answers = helpers[(number - 1) % wanted]
                yield from self._check_chunk(chunk, answers)

    def _check_chunk(self, chunk: Sequence[_Stored], answers: IO[str] | None) -> Iterator[Checked]:
        """Takes a helper's answer for each commit. One that it fails to answer for is checked here."""
        for id_, start, size in chunk:
            self._scratch.seek(start)
            commit = parse_commit(self._scratch.read(size))
            words = answers.readline().split() if answers else []
            if words and words[-1] == id_:
                yield Checked(id_, commit, signer=words[0], grown_from=tuple(words[1:-1]))
            else:
                yield check(id_, commit)

    def _start_helper(self, stack: ExitStack, chunks: Iterable[Sequence[_Stored]]) -> IO[str] | None:
        """Starts a helper, and returns the pipe that it answers on. It ends with that pipe if we are killed."""
        scratch = self._scratch.fileno()
        self._scratch.flush()
        with suppress(OSError), tempfile.TemporaryFile("w+") as work:
            work.writelines(f"{id_} {start} {size}\n" for chunk in chunks for id_, start, size in chunk)
            work.seek(0)
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._gitdir, str(scratch)],
                stdin=work,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                pass_fds=[scratch],
            )
            stack.enter_context(child)
            stack.callback(child.kill)
            return child.stdout
        return None


def _read(objects: Objects, commit: str) -> tuple[bytes, tuple[str, ...]]:
    """A commit's raw bytes, and its parents."""
    try:
        raw = objects.read(commit)
    except Unreadable:
        if (objects.path / "shallow").exists() and not objects.has(commit):
            cause = f"the ledger's history is missing from {commit[:12]} back, as this clone is shallow"
            raise Refusal("history_missing", cause, "git vibe sync") from None
        raise
    tree, parents = tree_and_parents(raw)
    if not tree:
        raise Unreadable(commit, "it is not a commit")
    return raw, parents


# The helper process


def _answers(objects: Objects, scratch: int, work: Iterable[str]) -> Iterator[str]:
    """For each commit: its signer, the trees that it grew from, and its id. A bad signature gets an empty line."""
    trees = Trees(objects)
    previous: dict[str, str] = {}  # the last commit's tree, which is mostly the next one's base
    for id_, start, size in map(str.split, work):
        commit = parse_commit(os.pread(scratch, int(size), int(start)))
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
