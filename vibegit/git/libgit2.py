"""Objects and refs through libgit2, which starts no process. It knows only SHA-1, and refs in files."""

import os
from collections.abc import Generator, Iterable
from pathlib import Path

import pygit2
from pygit2.enums import ObjectType, RepositoryOpenFlag

from vibegit.git.store import Unreadable, Unwritable
from vibegit.model.errors import Refusal
from vibegit.model.hashes import SHA1

pygit2.settings.enable_fsync_gitdir(True)
pygit2.settings.owner_validation = False  # git has judged that already, with the user's safe.directory
pygit2.settings.set_extensions(["partialclone", "relativeworktrees"])
pygit2.settings.mwindow_size = 4 << 20
pygit2.settings.mwindow_mapped_limit = 24 << 20
pygit2.settings.cache_max_size(32 << 20)
pygit2.settings.cache_object_limit(ObjectType.COMMIT, 0)  # a replay reads far more of them than any cache holds

_TYPES = {"commit": ObjectType.COMMIT, "tree": ObjectType.TREE, "blob": ObjectType.BLOB, "tag": ObjectType.TAG}
_KINDS = {int(number): kind for kind, number in _TYPES.items()}
_READ_ERRORS = (KeyError, ValueError, OSError, pygit2.GitError)


def open_store(gitdir: Path) -> Libgit2Store | None:
    """The store of a git folder, unless libgit2 cannot open it, or would not give new files the modes it asks for."""
    try:
        repo = pygit2.Repository(str(gitdir), RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.BARE)
        if "core.sharedRepository" in repo.config:
            return None
    except _READ_ERRORS:
        return None
    return Libgit2Store(gitdir, repo)


class Libgit2Store:
    hash = SHA1

    def __init__(self, gitdir: Path, repo: pygit2.Repository) -> None:
        self._gitdir = gitdir
        self._repo = repo
        self._odb = repo.odb
        if quarantine := os.environ.get("GIT_QUARANTINE_PATH"):  # what a push has sent to `pre-receive`
            self._odb.add_disk_alternate(quarantine)

    def has(self, id_: str) -> bool:
        return self._odb.exists(id_)

    def size(self, id_: str) -> int:
        try:
            return self._odb.read_header(id_)[1]
        except _READ_ERRORS as error:
            raise _unreadable(id_, error) from None

    def read(self, id_: str) -> tuple[str, bytes]:
        try:
            number, data = self._odb.read(id_)
        except _READ_ERRORS as error:
            raise _unreadable(id_, error) from None
        return _KINDS[number], data

    def read_many(self, ids: Iterable[str]) -> Generator[tuple[str, bytes | None]]:
        for id_ in ids:
            try:
                data = self._odb.read(id_)[1]
            except _READ_ERRORS:
                data = None
            yield id_, data

    def read_ahead(self, tip: str) -> Generator[tuple[str, bytes]]:
        yield from ()  # one read costs no more than its share of many

    def write(self, kind: str, data: bytes) -> None:
        try:
            self._odb.write(_TYPES[kind], data)
        except (OSError, pygit2.GitError) as error:
            raise Unwritable(error) from None

    def ref(self, name: str) -> str | None:
        try:
            current = self._repo.references.get(name)
        except (OSError, pygit2.GitError) as error:
            raise Refusal("ref_unreadable", f"{name} is damaged: {error}", f"delete {self._gitdir / name}") from None
        return str(current.target) if current else None

    def swap(self, name: str, old: str | None, new: str | None) -> bool:
        try:
            with self._repo.transaction() as transaction:
                transaction.lock_ref(name)
                if self.ref(name) != old:
                    return False
                if new:
                    transaction.set_target(name, pygit2.Oid(hex=new))
                elif old:
                    transaction.remove(name)
        except (OSError, pygit2.GitError) as error:
            raise Unwritable(error) from None
        return True

    def head(self) -> str:
        try:
            return str(self._repo.head.target)
        except _READ_ERRORS as error:
            raise _unreadable("HEAD", error) from None

    def is_ancestor(self, commit: str, tip: str) -> bool:
        try:
            return self._repo.descendant_of(tip, commit)
        except _READ_ERRORS:
            return False

    def between(self, base: str, tip: str) -> list[str]:
        try:
            walk = self._repo.walk(tip)
            walk.hide(base)
            return [str(each.id) for each in walk]
        except _READ_ERRORS as error:
            raise _unreadable(f"between {base} and {tip}", error) from None


def _unreadable(id_: str, error: Exception) -> Unreadable:
    return Unreadable(id_, "not found" if isinstance(error, KeyError) else error)
