"""Reads new commits from raw objects, parents first.

What can be checked of a commit without the ledger's state is its SSH signature and its tree. In a long walk,
helper processes do that on the other cores: each runs this module, and prints one line a commit.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

from vibegit.git.objects import Commit, Objects, Unreadable, links, parse_commit
from vibegit.ledger.trees import Trees
from vibegit.model import message
from vibegit.model.errors import Refusal
from vibegit.model.names import folder
from vibegit.signing import sshsig

_Spot = tuple[str, int, int]  # a commit, and its start and size in the scratch file
_IN_MEMORY = 8 << 20
_CHUNK = 500
_MOST_HELPERS = 2  # the replay itself keeps pace with no more


class Checked(NamedTuple):
    id: str
    commit: Commit
    signer: str | None  # of a good SSH signature
    grown_from: tuple[str, ...] = ()  # trees that are known to give its own, with the files that it names


class Walk:
    """The tip and its unknown ancestors, parents first and first parents before the others.

    Each commit is unpacked once, into a scratch file, which is ten times as quick to read again.
    """

    def __init__(self, objects: Objects, tip: str, known: Callable[[str], bool] | None) -> None:
        self._gitdir = objects.path
        self._scratch = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._order: list[_Spot] = []
        met: dict[str, _Spot | None] = {}  # None once it is in the order
        stack, end = [tip], 0
        while stack:
            commit = stack[-1]
            if commit in met:
                if spot := met[stack.pop()]:
                    self._order.append(spot)
                    met[commit] = None
            elif known and known(commit):
                stack.pop()
            else:
                raw, parents = _read(objects, commit)
                met[commit] = commit, end, self._scratch.write(raw)
                end += len(raw)
                stack += reversed(parents)

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[Checked]:
        """The first chunk is checked here while the helpers start, and so is whatever a helper fails to answer."""
        chunks = [self._order[start : start + _CHUNK] for start in range(0, len(self), _CHUNK)]
        wanted = min((os.cpu_count() or 1) - 1, _MOST_HELPERS, len(chunks) // 3)
        with self._scratch, ExitStack() as stack:
            helpers = [self._helper(stack, chunks[first::wanted]) for first in range(1, wanted + 1)]
            for number, chunk in enumerate(chunks):
                answers = helpers[(number - 1) % wanted] if number and helpers else None
                for id_, start, size in chunk:
                    self._scratch.seek(start)
                    commit = parse_commit(self._scratch.read(size))
                    words = answers.readline().split() if answers else ()
                    if words and words[-1] == id_:
                        yield Checked(id_, commit, words[0], tuple(words[1:-1]))
                    else:
                        yield check(id_, commit)

    def _helper(self, stack: ExitStack, chunks: Iterable[Sequence[_Spot]]) -> IO[str] | None:
        """Should this process be killed, the helper ends with the pipe that it writes to."""
        scratch = self._scratch.fileno()
        self._scratch.flush()
        with suppress(OSError), tempfile.TemporaryFile("w+") as work:
            work.writelines(f"{id_} {start} {size}\n" for chunk in chunks for id_, start, size in chunk)
            work.seek(0)
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._gitdir, str(scratch)],
                stdin=work, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, pass_fds=[scratch],
            )  # fmt: skip
            stack.enter_context(child)
            stack.callback(child.kill)
            return child.stdout
        return None


def _read(objects: Objects, commit: str) -> tuple[bytes, tuple[str, ...]]:
    try:
        raw = objects.read(commit)
    except Unreadable:
        if (objects.path / "shallow").exists() and not objects.has(commit):
            cause = f"the ledger's history is missing from {commit[:12]} back, as this clone is shallow"
            raise Refusal("history_missing", cause, "git vibe sync") from None
        raise
    tree, parents = links(raw)
    if not tree:
        raise Unreadable(commit, "it is not a commit")
    return raw, parents


def check(id_: str, commit: Commit) -> Checked:
    return Checked(id_, commit, sshsig.signer(commit.payload, commit.signature) if commit.signature else None)


def _answer(objects: Objects, scratch: int, work: Iterable[str]) -> Iterator[str]:
    """The signer, the trees that it grew from, and the commit. A bad signature gets an empty line."""
    trees, last = Trees(objects), {"": ""}
    for id_, start, size in map(str.split, work):
        commit = parse_commit(os.pread(scratch, int(size), int(start)))
        signer = check(id_, commit).signer
        bases = dict.fromkeys([last.get(parent) or objects.commit(parent).tree for parent in commit.parents])
        try:
            stream, files = message.placement(commit.message)
            grown = trees.grow(bases, folder(stream), files) == commit.tree
        except Refusal:
            grown = False
        last = {id_: commit.tree}
        yield f"{signer} {' '.join(bases) if grown else ''} {id_}\n" if signer else "\n"


if __name__ == "__main__":
    sys.stdout.writelines(_answer(Objects(Path(sys.argv[1])), int(sys.argv[2]), sys.stdin))
