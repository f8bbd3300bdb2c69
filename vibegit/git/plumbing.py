"""Objects and refs through git's own commands, which can open whatever repository the user's git can."""

import os
import subprocess
import tempfile
from collections.abc import Generator, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from vibegit.git.batch import Batch, end, output_of
from vibegit.git.repository import Git, GitFailed
from vibegit.git.store import Unreadable, Unwritable
from vibegit.model import hashes
from vibegit.model.errors import Refusal

_SETTINGS = {
    "core.fsync": "loose-object,reference",
    "core.fsmonitor": "false",
    "reftable.lockTimeout": "500",  # milliseconds
    "core.packedGitWindowSize": "8m",
    "core.packedGitLimit": "48m",
    "core.deltaBaseCacheLimit": "16m",
}
# A partial clone would fetch each missing object. The second variable stops a git that is too old for the first.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class _NoAnswer(Exception):
    """`cat-file` has ended, as it does at some damaged objects."""


class PlumbingStore:
    def __init__(self, gitdir: Path, hash_: hashes.Hash | None = None) -> None:
        self._git = Git.at(gitdir).using(env=_NO_FETCHING | _quarantine(), config=_SETTINGS)
        self.hash = hash_ or _ask_for_hash(self._git)
        self._reader = Batch(self._git, "cat-file", "--batch-command")
        self._writers: dict[str, Batch] = {}

    # Objects

    def has(self, id_: str) -> bool:
        return self._size(id_) is not None

    def size(self, id_: str) -> int:
        size = self._size(id_)
        if size is None:
            raise Unreadable(id_, "git cannot find or unpack it")
        return size

    def _size(self, id_: str) -> int | None:
        with suppress(_NoAnswer), self._reader.asking(f"info {id_}\n".encode()) as child:
            words = _header(child)
            if len(words) == 3:
                return int(words[2])
        return None

    def read(self, id_: str) -> tuple[str, bytes]:
        with suppress(_NoAnswer), self._reader.asking(f"contents {id_}\n".encode()) as child:
            _, kind, data = self._next_object(child)
            if data is not None:
                return kind, data
        raise Unreadable(id_, "git cannot find or unpack it")

    def read_many(self, ids: Iterable[str]) -> Generator[tuple[str, bytes | None]]:
        waiting = list(ids)
        done = 0
        while done < len(waiting):
            with ExitStack() as stack, suppress(_NoAnswer):
                requests = stack.enter_context(tempfile.TemporaryFile())
                requests.write("".join(f"{id_}\n" for id_ in waiting[done:]).encode())
                requests.seek(0)
                child = self._start(stack, "cat-file", "--batch", stdin=requests)
                while done < len(waiting):
                    yield waiting[done], self._next_object(child)[2]
                    done += 1
            if done < len(waiting):  # git ended at this one
                yield waiting[done], None
                done += 1

    def read_ahead(self, tip: str) -> Generator[tuple[str, bytes]]:
        with ExitStack() as stack, suppress(_NoAnswer):
            lister = self._start(stack, "rev-list", tip, "--", stdin=subprocess.DEVNULL)
            child = self._start(stack, "cat-file", "--batch", "--buffer", stdin=output_of(lister))
            while True:
                id_, _, data = self._next_object(child)
                if data is not None:
                    yield id_, data

    def _start(self, stack: ExitStack, *args: str, stdin: int | IO[bytes]) -> subprocess.Popen[bytes]:
        child = self._git.using(env={"GIT_FLUSH": "0"}).start(*args, stdin=stdin)
        stack.callback(end, child)
        return child

    def _next_object(self, child: subprocess.Popen[bytes]) -> tuple[str, str, bytes | None]:
        """Reads an id, a kind and a content from `cat-file`. There is no content unless it fits the id."""
        words = _header(child)
        if len(words) != 3:
            return words[0], "", None
        id_, kind, size = words
        data = output_of(child).read(int(size))
        if output_of(child).read(1) != b"\n":
            raise _no_answer(child)
        return id_, kind, data if self.hash.id_of(kind, data) == id_ else None

    def write(self, kind: str, data: bytes) -> None:
        if kind not in self._writers:
            command = ("hash-object", "-w", "-t", kind, "--literally", "--no-filters", "--stdin-paths")
            self._writers[kind] = Batch(self._git, *command, keep_errors=True)
        try:
            with tempfile.NamedTemporaryFile() as file:
                file.write(data)
                file.flush()
                with self._writers[kind].asking(os.fsencode(f"{file.name}\n")) as child:
                    if not output_of(child).readline():
                        assert child.stderr
                        raise Unwritable(os.fsdecode(child.stderr.read()).strip() or "git was stopped")
        except OSError as error:
            raise Unwritable(error) from None

    # Refs and history

    def ref(self, name: str) -> str | None:
        return self._git.refs(name).get(name)

    def swap(self, name: str, old: str | None, new: str | None) -> bool:
        zero = self.hash.zero
        done = self._git.unattended("update-ref", "--no-deref", name, new or zero, old or zero)
        if done.returncode == 0:
            return True
        if self.ref(name) != old:
            return False
        raise Unwritable(os.fsdecode(done.stderr).strip())

    def head(self) -> str:
        if found := self._git.commit("HEAD"):
            return found
        raise Unreadable("HEAD", "it names no commit")

    def is_ancestor(self, commit: str, tip: str) -> bool:
        return self._git.call("merge-base", "--is-ancestor", commit, tip).returncode == 0

    def between(self, base: str, tip: str) -> list[str]:
        try:
            return self._git.text("rev-list", tip, f"^{base}", "--").split()
        except GitFailed as error:
            raise Unreadable(f"between {base} and {tip}", error.reason) from None


def _header(child: subprocess.Popen[bytes]) -> list[str]:
    """The words that start an answer of `cat-file`: an id, and then a kind and a size if it has found the object."""
    line = output_of(child).readline()
    if not line.endswith(b"\n"):
        raise _no_answer(child)
    return line.decode(errors="replace").split()


def _no_answer(child: subprocess.Popen[bytes]) -> Exception:
    """Why `cat-file` has ended. If it was killed, that says nothing about the object."""
    if child.wait() < 0:
        return GitFailed("cat-file", f"it was killed by signal {-child.returncode}")
    return _NoAnswer()


def _ask_for_hash(git: Git) -> hashes.Hash:
    try:
        return hashes.BY_NAME[git.text("rev-parse", "--show-object-format")]
    except GitFailed as error:
        raise Refusal("unsupported_repository", f"git cannot open it: {error.reason}", "git vibe doctor") from None


def _quarantine() -> dict[str, str]:
    """The variable by which git finds what a push has sent to `pre-receive`."""
    folder = os.environ.get("GIT_QUARANTINE_PATH")
    if not folder:
        return {}
    escaped = str(Path(folder).absolute()).replace("\\", "\\\\").replace('"', '\\"')
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{escaped}"'}
