"""The one door to a repository's objects and refs, whatever its hash and its ref format."""

import os
import re
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from vibegit.git.commits import Commit as Commit
from vibegit.git.commits import commit_text, parse_commit, tree_and_parents
from vibegit.git.repository import Git, Repository
from vibegit.git.store import Store, Unwritable
from vibegit.git.store import Unreadable as Unreadable
from vibegit.git.trees import EXECUTABLE, FILE, FOLDER, Tree
from vibegit.git.trees import Item as Item
from vibegit.locks import clear_ref_lock
from vibegit.model.hashes import SHA1
lazy from vibegit.git import libgit2
lazy from vibegit.git.plumbing import PlumbingStore

_WRITE_ATTEMPTS = 3
_SWAP_ATTEMPTS = 50
_REMEMBERED = 256  # trees


def is_branch_name(name: str) -> bool:
    if name == "HEAD" or "\0" in name:
        return False
    if re.fullmatch(r"\w[\w-]*(?:/\w[\w-]*)*", name, re.ASCII):  # nearly all are, which spares a process
        return True
    return Git(Path(os.sep)).maybe("check-ref-format", f"refs/heads/{name}") is not None


class Objects:
    """The objects and refs of one git folder. Where a method takes a tree, a commit will do."""

    def __init__(self, gitdir: Path, store: Store | None = None) -> None:
        """Opens the folder with libgit2 where that can, and otherwise through git's own commands."""
        self.path = gitdir
        self._store = store or libgit2.open_store(gitdir) or PlumbingStore(gitdir)
        self.hash = self._store.hash
        self.empty_tree = self.hash.id_of("tree", b"")
        self._trees: dict[str, Tree] = {}

    @classmethod
    def of(cls, repository: Repository) -> Objects:
        """Opens the user's repository, without loading libgit2 where that is known to be of no use."""
        if repository.hash == SHA1 and repository.ref_format == "files":
            return cls(repository.common)
        return cls(repository.common, PlumbingStore(repository.common, repository.hash))

    # Objects

    def has(self, id_: str) -> bool:
        return self.hash.is_id(id_) and self._store.has(id_)

    def read(self, id_: str) -> bytes:
        """The object's content, checked against its id."""
        return self._store.read(self._whole(id_))[1]

    def read_many(self, ids: Iterable[str]) -> Generator[tuple[str, bytes | None]]:
        """Each id with its content, or with None if it cannot be read."""
        return self._store.read_many(map(self._whole, ids))

    def read_ahead(self, tip: str) -> Generator[tuple[str, bytes]]:
        """The ids and contents of some of a commit's ancestors, newest first, where that is quicker than `read`."""
        return self._store.read_ahead(self._whole(tip))

    def size(self, id_: str) -> int:
        return self._store.size(self._whole(id_))

    def _whole(self, id_: str) -> str:
        """Lets only a whole id through. git would take anything else for a revision."""
        if not self.hash.is_id(id_):
            raise Unreadable(repr(id_[:80]), f"that is not a {self.hash.title} id")
        return id_

    def commit(self, id_: str) -> Commit:
        return parse_commit(self.read(id_))

    def write(self, kind: str, data: bytes) -> str:
        """Stores an object, and returns its id."""
        id_ = self.hash.id_of(kind, data)
        _drop_if_empty(self.path / "objects" / id_[:2] / id_[2:])
        for _ in range(_WRITE_ATTEMPTS):  # `git gc` deletes empty folders, even one just made for this object
            with suppress(Unwritable):
                self._store.write(kind, data)
                return id_
        self._store.write(kind, data)
        return id_

    def write_file(self, data: bytes, *, executable: bool = False) -> Item:
        return Item(self.write("blob", data), EXECUTABLE if executable else FILE)

    def write_commit(self, tree: str, parents: Iterable[str], identity: str, message: str) -> str:
        return self.write("commit", commit_text(tree, parents, identity, time.time(), message.encode(errors="replace")))

    # Refs

    def swap(self, name: str, old: str | None, new: str | None) -> bool:
        """Moves a ref only if it is still at `old`. A lock that its writer left behind is cleared."""
        _drop_if_empty(self.path / name)
        for _ in range(_SWAP_ATTEMPTS if os.access(self.path, os.W_OK) else 0):
            with suppress(Unwritable):
                return self._store.swap(name, old, new)
            # git also deletes a ref's folder when it packs refs, so a failure may pass with no lock in sight.
            if not clear_ref_lock(self._lock_of(name)):
                time.sleep(0.005)
        return self._store.swap(name, old, new)

    def _lock_of(self, name: str) -> Path:
        """The file by which git locks a ref. A reftable has one for all of them."""
        if (self.path / "reftable").is_dir():
            return self.path / "reftable/tables.list.lock"
        return self.path / f"{name}.lock"

    def set_ref(self, name: str, new: str | None) -> None:
        """Moves a ref from wherever it is. None deletes it."""
        _drop_if_empty(self.path / name)
        while (old := self._store.ref(name)) != new and not self.swap(name, old, new):
            pass

    def head(self) -> str:
        return self._store.head()

    # Trees

    def tree(self, id_: str) -> Tree:
        """A tree's entries. Copy them before changing them."""
        if id_ == self.empty_tree:
            return Tree.parse(b"", self.hash)
        if (tree := self._trees.get(id_)) is None:
            if len(self._trees) >= _REMEMBERED:
                self._trees = {}
            tree = self._trees[id_] = self._read_tree(id_)
        return tree

    def _read_tree(self, id_: str) -> Tree:
        kind, data = self._store.read(self._whole(id_))
        if kind == "commit":
            kind, data = self._store.read(self._whole(tree_and_parents(data)[0]))
        if kind != "tree":
            raise Unreadable(id_, f"it is a {kind}, not a tree")
        try:
            return Tree.parse(data, self.hash)
        except ValueError as error:
            raise Unreadable(id_, error) from None

    def entries(self, tree: str) -> dict[str, Item]:
        """What a tree holds directly, by name."""
        return _by_name(self.tree(tree))

    def item(self, tree: str, path: str) -> Item | None:
        name, _, rest = path.partition("/")
        item = self.tree(tree).get(os.fsencode(name))
        if name == path:
            return item
        if item is None or not item.is_folder:
            return None
        return self.item(item.id, rest) if rest else item

    def file(self, tree: str, path: str) -> bytes | None:
        """The content of the ordinary file at a path, if there is one."""
        item = self.item(tree, path)
        if item is None or not item.is_file:
            return None
        return self.read(item.id)

    def changes(self, old: str, new: str, prefix: str = "") -> Iterator[tuple[str, Item | None, Item | None]]:
        """Each path at which two trees differ, with what each holds there. Equal subtrees are skipped."""
        if old == new:
            return
        left, right = self.tree(old), self.tree(new)
        before, after = _by_name(left.without(right)), _by_name(right.without(left))
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            was, now = before.get(name), after.get(name)
            if _unless_folder(was) or _unless_folder(now):
                yield prefix + name, _unless_folder(was), _unless_folder(now)
            yield from self.changes(self.subtree(was), self.subtree(now), f"{prefix}{name}/")

    def files(self, tree: str, prefix: str = "") -> dict[str, Item]:
        """All that a tree holds at any depth, folders aside, by path."""
        found = {}
        for name, item in self.entries(tree).items():
            if item.is_folder:
                found.update(self.files(item.id, f"{prefix}{name}/"))
            else:
                found[prefix + name] = item
        return found

    def edit(self, tree: str, edits: Mapping[str, Item | None]) -> str:
        """The tree with these paths set or removed."""
        if not edits:
            return tree
        entries = self.tree(tree).copy()
        below: dict[bytes, dict[str, Item | None]] = {}
        for path, item in edits.items():
            first, _, rest = path.partition("/")
            if rest:
                below.setdefault(os.fsencode(first), {})[rest] = item
            else:
                entries.put(os.fsencode(first), item)
        for name, nested in below.items():
            present = entries.get(name)
            subtree = self.edit(self.subtree(present), nested)
            if subtree != self.empty_tree:
                entries.put(name, Item(subtree, FOLDER))
            elif present and present.is_folder:
                entries.put(name, None)
        return self.write("tree", bytes(entries))

    def subtree(self, item: Item | None) -> str:
        """The item's tree if it is a folder, and otherwise the empty tree."""
        if item and item.is_folder:
            return item.id
        return self.empty_tree

    # History

    def contains(self, tip: str, commit: str) -> bool:
        """Whether the commit is the tip or one of its ancestors, as far as this clone can tell."""
        if tip == commit:
            return True
        return self.hash.is_id(tip) and self.hash.is_id(commit) and self._store.is_ancestor(commit, tip)

    def commits_since(self, base: str, tip: str) -> Iterator[Commit]:
        """The commits that the tip holds and the base does not."""
        return map(self.commit, self._store.between(self._whole(base), self._whole(tip)))


def _by_name(tree: Tree) -> dict[str, Item]:
    return {os.fsdecode(name): item for name, item in tree}


def _unless_folder(item: Item | None) -> Item | None:
    if item and item.is_folder:
        return None
    return item


def _drop_if_empty(path: Path) -> None:
    """Deletes an empty file. A crash leaves such files, and neither git nor libgit2 reads or replaces them."""
    with suppress(OSError):
        if not path.stat().st_size:
            path.unlink()
