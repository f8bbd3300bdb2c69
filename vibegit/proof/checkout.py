"""One checkout that is turned from tree to tree, so that what has been installed and built stays."""

import shutil
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from vibegit.git import checkout
from vibegit.git.repository import Git
from vibegit.jobs.folders import checkout_name
from vibegit.jobs.leftovers import remove_fifos
from vibegit.proof.scratch import ScratchRepository


class Checkout:
    """It holds one commit on top of `base`, and nothing in it tells which trial it is for.

    Jobs can do anything to its `.git`. So git works here with the scratch repository and an index of its own.
    """

    def __init__(self, scratch: ScratchRepository, base: str, branches: Mapping[str, str]) -> None:
        self._scratch, self._base, self._branches = scratch, base, branches
        folder = Path(tempfile.mkdtemp(dir=scratch.folder))
        self.path = folder / checkout_name(scratch.repository)
        self.tree: str | None = None
        self.empty_submodules: list[str] = []
        self._index = folder.with_suffix(".index")
        self._git = Git(
            self.path,
            {"GIT_DIR": str(scratch.gitdir), "GIT_WORK_TREE": str(self.path), "GIT_INDEX_FILE": str(self._index)},
        )
        self._ignore: tuple[str, ...] = ()
        self._stamps: dict[tuple[str, int, int], str] = {}

    def create(self, tree: str, ignore: Iterable[str]) -> None:
        self._ignore = tuple(ignore)
        lent = [self._scratch.gitdir / "objects"]
        self.empty_submodules = self._scratch.checkouts.check_out(
            self.path, self._commit(tree), lent, self._ignore, branches=self._branches
        )
        shutil.copy2(self.path / ".git/index", self._index)
        self.tree = tree

    def discard(self) -> None:
        """Removes the checkout, and all that jobs left beside it. The next has its path, which recorded steps name."""
        folder = self.path.parent
        if any(folder.iterdir()):
            checkout.remove(folder.replace(tempfile.mkdtemp(dir=self._scratch.folder)))
            folder.mkdir(mode=0o700)
        self.tree = None

    def turn_to(self, tree: str, keep: Iterable[str]) -> None:
        """Makes the files those of the tree. Of what git does not track, only what fits a pattern in `keep` stays."""
        assert self.tree
        self._make_safe()
        changed = list(self._scratch.objects.changes(self.tree, tree))
        for path, before, _ in changed:
            if before and (stamp := self._stamp(path)):
                self._stamps[stamp] = before.id
        self._git.raw("read-tree", "--reset", "-u", tree)
        self._git.raw("clean", "-ffdxq", *(f"--exclude={pattern}" for pattern in keep))
        for path, _, after in changed:
            if after and after.is_file:
                self._make_distinct(path, after.id)
        self._renew_git_folder(tree)
        self.tree = tree

    def modified(self) -> frozenset[str]:
        self._make_safe()
        return frozenset(self._git.paths("ls-files", "--modified"))

    def untracked(self) -> list[str]:
        """Patterns for all that git does not track here now."""
        self._make_safe()
        return [checkout.exact_pattern(path) for path in self._git.paths("ls-files", "--others", "--directory")]

    def _make_safe(self) -> None:
        """Deals with what a job may have left: git would follow a link in the checkout's place, and wait on a FIFO."""
        if self.path.is_symlink():
            raise OSError("a test replaced it with a link")
        remove_fifos(self.path)

    def _commit(self, tree: str) -> str:
        objects = self._scratch.objects
        if tree == objects.commit(self._base).tree:
            return self._base
        return objects.write_commit(tree, [self._base], self._scratch.repository.identity, "Work under proof\n")

    def _renew_git_folder(self, tree: str) -> None:
        gitdir = self.path / ".git"
        if gitdir.is_symlink() or not gitdir.is_dir():
            gitdir.unlink(missing_ok=True)
        else:
            shutil.rmtree(gitdir)
        lent = [self._scratch.gitdir / "objects"]
        self._scratch.checkouts.bare(gitdir, self._commit(tree), lent, self._ignore, branches=self._branches)
        shutil.copy2(self._index, gitdir / "index")

    def _make_distinct(self, path: str, blob: str) -> None:
        """Waits out a second in which the file had other content of the same size, since caches go by those two."""
        stamp = self._stamp(path)
        if stamp and self._stamps.get(stamp, blob) != blob:
            time.sleep(1.02 - time.time() % 1)
            (self.path / path).touch()

    def _stamp(self, path: str) -> tuple[str, int, int] | None:
        try:
            stat = (self.path / path).lstat()
        except OSError:
            return None
        return path, stat.st_size, int(stat.st_mtime)
