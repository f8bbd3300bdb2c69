"""What `Objects` needs of a way into a git folder. `libgit2` is one such way, and `plumbing` the other."""

from collections.abc import Generator, Iterable
from typing import Protocol

from vibegit.model.errors import Refusal
from vibegit.model.hashes import Hash


class Unreadable(Refusal):
    """An object that this clone lacks, or cannot read."""

    def __init__(self, id_: str, cause: str | Exception) -> None:
        super().__init__(
            "object_unreadable",
            f"git object {id_} is missing or damaged ({cause})",
            "run `git fsck`, delete the files it calls empty or corrupt, and fetch again or `git vibe sync`",
        )
        self.id = id_


class Unwritable(Refusal):
    """An object or a ref could not be written."""

    def __init__(self, cause: str | Exception) -> None:
        hint = "check that the disk has room and that the repository is writable; nothing was recorded"
        super().__init__("write_failed", f"cannot write to the repository: {cause}", hint)


class Store(Protocol):
    """Raw objects and refs. It ignores replace refs, fetches nothing, fires no hook, and syncs what it writes."""

    hash: Hash

    def has(self, id_: str) -> bool: ...

    def size(self, id_: str) -> int: ...

    def read(self, id_: str) -> tuple[str, bytes]:
        """An object's kind and content, checked against its id. Raises Unreadable."""

    def read_many(self, ids: Iterable[str]) -> Generator[tuple[str, bytes | None]]:
        """Each id with its content, in order. The content is None where `read` would raise."""

    def read_ahead(self, tip: str) -> Generator[tuple[str, bytes]]:
        """As many of the tip's ancestors as come cheaper in bulk, newest first. It may end anywhere."""

    def write(self, kind: str, data: bytes) -> None:
        """Stores an object. Raises Unwritable."""

    def ref(self, name: str) -> str | None: ...

    def swap(self, name: str, old: str | None, new: str | None) -> bool:
        """Moves a ref if it is at `old`, and says whether it was. Raises Unwritable, also for a ref that is locked."""

    def head(self) -> str: ...

    def is_ancestor(self, commit: str, tip: str) -> bool: ...

    def between(self, base: str, tip: str) -> list[str]:
        """The commits that the tip holds and the base does not, newest first."""
