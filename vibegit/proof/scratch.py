"""A repository for the trees that a proof makes up, so that none of them reaches the user's."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from vibegit.git import checkout, lfs
from vibegit.git.checkout import CheckoutFactory
from vibegit.git.objects import Objects
from vibegit.git.repository import Git, GitFailed
from vibegit.jobs.folders import scratch_place
from vibegit.locks import locked
from vibegit.model.errors import Refusal
from vibegit.toolchains.project import Project


class ScratchRepository:
    """It borrows the user's objects. Its folder also holds the cells."""

    def __init__(self, checkouts: CheckoutFactory, folder: Path) -> None:
        self.checkouts, self.repository = checkouts, checkouts.repository
        self.folder, self.gitdir = folder, folder / "git"
        checkouts.bare(self.gitdir)
        self.objects = Objects(self.gitdir)
        self._projects: dict[str, Project] = {}

    def tree(self, commit: str) -> str:
        """The commit's tree, with every file of it at hand."""
        self.checkouts.fetch_missing(commit)
        return self.objects.commit(commit).tree

    def project(self, tree: str) -> Project:
        if tree not in self._projects:
            top = self.repository.top or self.repository.common
            self._projects[tree] = project_of(self.objects, tree, top)
        return self._projects[tree]

    def content(self, commit: str, path: str) -> bytes | None:
        """The content of the ordinary file at a path, after the filter that it has, if any."""
        stored = self.objects.file(self.tree(commit), path)
        if stored is None:
            return None
        place = Path(tempfile.mkdtemp(dir=self.folder))
        env = {"GIT_DIR": str(self.gitdir), "GIT_WORK_TREE": str(place), "GIT_INDEX_FILE": f"{place}.index"}
        git = Git(place, env | {"GIT_LFS_SKIP_SMUDGE": "0"}, {"core.autocrlf": "false"})
        git.raw("read-tree", commit)
        driver = git.paths("check-attr", "--cached", "filter", "--", path)[-1]
        if driver in ("unspecified", "unset"):
            return stored
        git.raw("checkout-index", "--", path)
        data = (place / path).read_bytes()
        if driver == "lfs" and lfs.is_pointer(data):
            raise Refusal("lfs_missing", f"{path} is kept in git LFS, which gave only its pointer", "git lfs install")
        return data

    def mentioning(self, tree: str, words: Collection[str], folders: Collection[str]) -> list[str]:
        """The text files in these folders that hold one of the words, and the links whose target does."""
        git = Git.at(self.gitdir).using({"GIT_LITERAL_PATHSPECS": "1"})
        options = ("--no-color", "--no-recurse-submodules", "-zlIiwF", "-f", "-")
        done = git.call("grep", *options, tree, "--", *folders, stdin="\n".join(words).encode(errors="replace"))
        if done.returncode > 1:
            raise GitFailed("grep", done.stderr.decode(errors="replace"))
        found = [os.fsdecode(row).removeprefix(f"{tree}:") for row in done.stdout.split(b"\0")[:-1]]
        for path, item in self.objects.files(tree).items():
            if item.is_link and any(word in os.fsdecode(self.objects.read(item.id)) for word in words):
                found.append(path)
        return found


def project_of(objects: Objects, tree: str, users_checkout: Path) -> Project:
    """The tree as toolchains see it. git lists its paths, several times as fast as a walk in Python."""
    paths = dict.fromkeys(Git.at(objects.path).paths("ls-tree", "-r", "--name-only", tree))

    def read(path: str) -> bytes | None:
        return objects.file(tree, path) if path in paths else None

    return Project(paths, read, users_checkout)


@contextmanager
def scratch_repository(checkouts: CheckoutFactory) -> Iterator[ScratchRepository]:
    """Makes one, and removes it afterwards. Its lock tells `gc` that it is in use."""
    parent, prefix = scratch_place(checkouts.repository)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        with locked(folder / "lock"):
            yield ScratchRepository(checkouts, folder)
    finally:
        checkout.remove(folder)
