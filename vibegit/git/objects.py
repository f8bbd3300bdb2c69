"""Reads and writes raw objects and refs, through libgit2. Replace refs are ignored."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode, ObjectType, RepositoryOpenFlag

from vibegit.git.commits import Commit as Commit
from vibegit.git.commits import commit_text, parse_commit
from vibegit.locks import clear_ref_lock
from vibegit.model.errors import Refusal
from vibegit.model.seal import object_id

EMPTY_TREE = object_id("tree", b"")
_WRITE_ATTEMPTS = 3
_SWAP_ATTEMPTS = 50

pygit2.settings.enable_fsync_gitdir(True)
pygit2.settings.owner_validation = False  # git has judged that already, with the user's safe.directory
pygit2.settings.set_extensions(["partialclone", "relativeworktrees"])
pygit2.settings.mwindow_size = 8 << 20
pygit2.settings.mwindow_mapped_limit = 48 << 20
pygit2.settings.cache_max_size(32 << 20)
pygit2.settings.cache_object_limit(ObjectType.COMMIT, 0)  # a replay reads far more of them than any cache holds


class Item(NamedTuple):
    """What a tree holds at one path."""

    id: str
    mode: int = FileMode.BLOB

    @property
    def is_file(self) -> bool:
        return self.mode in (FileMode.BLOB, FileMode.BLOB_EXECUTABLE)

    @property
    def is_folder(self) -> bool:
        return self.mode == FileMode.TREE

    @property
    def is_link(self) -> bool:
        return self.mode == FileMode.LINK

    @property
    def is_submodule(self) -> bool:
        return self.mode == FileMode.COMMIT


class Unreadable(Refusal):
    """An object that this clone lacks, or cannot read."""

    def __init__(self, id_: str, cause: str | Exception) -> None:
        if isinstance(cause, KeyError):
            cause = "not found"
        super().__init__(
            "object_unreadable",
            f"git object {id_} is missing or damaged ({cause})",
            "run `git fsck`, delete the files it calls empty or corrupt, and fetch again or `git vibe sync`",
        )
        self.id = id_


_READ_ERRORS = (KeyError, ValueError, OSError, pygit2.GitError)


@contextmanager
def _reading(id_: str) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        raise Unreadable(id_, error) from None


def _drop_if_empty(path: Path) -> None:
    """Deletes an empty file. A crash leaves such files, and libgit2 neither reads nor replaces them."""
    with suppress(OSError):
        if not path.stat().st_size:
            path.unlink()


def is_branch_name(name: str) -> bool:
    try:
        return name != "HEAD" and pygit2.reference_is_valid_name(f"refs/heads/{name}")
    except ValueError:
        return False


class Objects:
    """The objects and refs of one git folder. Where a method takes a tree, a commit will do."""

    def __init__(self, gitdir: Path) -> None:
        self.path = gitdir
        try:
            self.repo = pygit2.Repository(str(gitdir), RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.BARE)
        except pygit2.GitError as error:
            raise Refusal("unsupported_repository", f"libgit2 cannot open it: {error}", "git vibe doctor") from None
        self._odb = self.repo.odb
        if quarantine := os.environ.get("GIT_QUARANTINE_PATH"):  # what a push has sent to `pre-receive`
            self._odb.add_disk_alternate(quarantine)

    def has(self, id_: str) -> bool:
        return self._odb.exists(id_)

    def read(self, id_: str) -> bytes:
        """The object's content, checked against its id."""
        try:  # not `_reading`, which would cost a replay a few per cent
            return self._odb.read(id_)[1]
        except _READ_ERRORS as error:
            raise Unreadable(id_, error) from None

    def size(self, id_: str) -> int:
        with _reading(id_):
            return self._odb.read_header(id_)[1]

    def commit(self, id_: str) -> Commit:
        return parse_commit(self.read(id_))

    def write(self, kind: str, data: bytes) -> str:
        """Stores an object, and returns its id."""
        id_ = object_id(kind, data)
        _drop_if_empty(self.path / "objects" / id_[:2] / id_[2:])
        for attempt in itertools.count():
            try:
                self._odb.write(ObjectType[kind.upper()], data)
                break
            except (OSError, pygit2.GitError) as error:
                if attempt == _WRITE_ATTEMPTS:  # `git gc` deletes empty folders, even one just made for this object
                    raise _unwritable(error) from None
        return id_

    def write_file(self, data: bytes, *, executable: bool = False) -> Item:
        return Item(self.write("blob", data), FileMode.BLOB_EXECUTABLE if executable else FileMode.BLOB)

    def write_commit(self, tree: str, parents: Iterable[str], identity: str, message: str) -> str:
        return self.write("commit", commit_text(tree, parents, identity, time.time(), message.encode(errors="replace")))

    def swap(self, name: str, old: str | None, new: str | None) -> bool:
        """Moves a ref only if it is still at `old`. A lock that its writer left behind is cleared."""
        for attempt in itertools.count():
            try:
                with self.repo.transaction() as transaction:
                    transaction.lock_ref(name)
                    if self._ref(name) != old:
                        return False
                    if new:
                        transaction.set_target(name, pygit2.Oid(hex=new))
                    elif old:
                        transaction.remove(name)
                break
            except (OSError, pygit2.GitError) as error:
                # git also deletes a ref's folder when it packs refs, so a failure may pass with no lock in sight.
                if attempt == _SWAP_ATTEMPTS or not os.access(self.path / "refs", os.W_OK):
                    raise _unwritable(error) from None
                if not clear_ref_lock(self.path / f"{name}.lock"):
                    time.sleep(0.005)
        return True

    def set_ref(self, name: str, new: str | None) -> None:
        """Moves a ref from wherever it is. None deletes it."""
        while (old := self._ref(name)) != new and not self.swap(name, old, new):
            pass

    def _ref(self, name: str) -> str | None:
        _drop_if_empty(self.path / name)
        try:
            current = self.repo.references.get(name)
        except (OSError, pygit2.GitError) as error:
            raise Refusal("ref_unreadable", f"{name} is damaged: {error}", f"delete {self.path / name}") from None
        return str(current.target) if current else None

    def entries(self, tree: str) -> dict[str, Item]:
        """What a tree holds directly, by name."""
        return {os.fsdecode(each.raw_name or b""): Item(str(each.id), each.filemode) for each in self._tree(tree)}

    def _tree(self, id_: str) -> pygit2.Tree:
        with _reading(id_):
            return self.repo[id_].peel(pygit2.Tree)

    def item(self, tree: str, path: str) -> Item | None:
        top = self._tree(tree)
        with _reading(f"{tree}:{path}"), suppress(KeyError):
            found = top[path]
            return Item(str(found.id), found.filemode)
        return None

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
        before, after = self.entries(old), self.entries(new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            was, now = before.get(name), after.get(name)
            if _unless_folder(was) or _unless_folder(now):
                yield prefix + name, _unless_folder(was), _unless_folder(now)
            yield from self.changes(_subtree(was), _subtree(now), f"{prefix}{name}/")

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
        entries = self.entries(tree)
        below: dict[str, dict[str, Item | None]] = {}
        for path, item in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = item
            elif item:
                entries[name] = item
            else:
                entries.pop(name, None)
        for name, nested in below.items():
            subtree = self.edit(_subtree(entries.get(name)), nested)
            if subtree != EMPTY_TREE:
                entries[name] = Item(subtree, FileMode.TREE)
            elif name in entries and entries[name].is_folder:
                del entries[name]
        return self.write("tree", _tree_data(entries))

    def contains(self, tip: str, commit: str) -> bool:
        """Whether the commit is the tip or one of its ancestors, as far as this clone can tell."""
        try:
            return tip == commit or self.repo.descendant_of(tip, commit)
        except KeyError, pygit2.GitError:
            return False

    def head(self) -> str:
        with _reading("HEAD"):
            return str(self.repo.head.target)

    def commits_since(self, base: str, tip: str) -> Iterator[Commit]:
        """The commits that the tip holds and the base does not."""
        walk = self.repo.walk(tip)
        walk.hide(base)
        return (self.commit(str(each.id)) for each in walk)

    def merge_effect(self, ancestor: str, ours: str, theirs: str) -> tuple[set[str], set[str]]:
        """The paths that a three-way merge of trees would change in `ours`, and those it would conflict on."""
        base, left, right = map(self._tree, (ancestor, ours, theirs))
        with _reading(f"under {ours} or {theirs}"):
            index = self.repo.merge_trees(base, left, right)
        conflicts = {entry.path for sides in index.conflicts or () for entry in sides if entry}
        deltas = index.diff_to_tree(left).deltas
        return {delta.new_file.path for delta in deltas} - conflicts, conflicts


def _subtree(item: Item | None) -> str:
    """The item's tree if it is a folder, and otherwise the empty tree."""
    if item and item.is_folder:
        return item.id
    return EMPTY_TREE


def _unless_folder(item: Item | None) -> Item | None:
    if item and item.is_folder:
        return None
    return item


def _tree_data(entries: Mapping[str, Item]) -> bytes:
    """A tree as git stores it: sorted by name, as if each folder's ended in a slash."""
    rows = {}
    for name, item in entries.items():
        raw_name = os.fsencode(name)
        sort_key = raw_name + b"/" if item.is_folder else raw_name
        rows[sort_key] = b"%o %s\0%s" % (item.mode, raw_name, bytes.fromhex(item.id))
    return b"".join(rows[sort_key] for sort_key in sorted(rows))


def _unwritable(error: Exception) -> Refusal:
    hint = "check that the disk has room and that the repository is writable; nothing was recorded"
    return Refusal("write_failed", f"cannot write to the repository: {error}", hint)
