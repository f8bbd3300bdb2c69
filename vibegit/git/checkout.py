"""Throwaway repositories that borrow the user's objects, and share nothing else with them."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vibegit.git import filters, lfs, submodules
from vibegit.git.repository import Git, Repository

_INHERITED = (
    "user.name",
    "user.email",
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "lfs.fetchinclude",
    "lfs.fetchexclude",
)
_FILE_SYSTEM_TRAITS = ("core.ignorecase", "core.precomposeunicode")
_FIXED = {
    "core.repositoryformatversion": "0",
    "core.hooksPath": ".git/hooks",
    "core.fsmonitor": "false",
    "core.splitIndex": "false",
    "core.ignoreStat": "false",
    "core.sparseCheckout": "false",
    "commit.gpgSign": "false",
    "tag.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "checkout.workers": "0",
}
_MANY_FILES = 5000
_REMOVE = 'rm -rf -- "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }'


class CheckoutFactory:
    """The user's repository, as the source of throwaway ones.

    `also` names further object folders to borrow from, `ignore` paths for git to ignore, and `branches` further refs,
    by their full names, with the commit of each.
    """

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._fetched: set[str] = set()

    def fetch_missing(self, commit: str) -> None:
        """Fetches the commit's files that a partial clone or LFS has left out, since a borrower cannot ask for them."""
        if commit in self._fetched:
            return
        if self.repository.is_partial:
            nothing = self.repository.empty_tree
            self.repository.git.raw("diff", "--shortstat", "--no-ext-diff", "--no-textconv", nothing, commit)
        lfs.fetch(self.repository, commit)
        self._fetched.add(commit)

    def bare(
        self,
        gitdir: Path,
        head: str | None = None,
        also: Sequence[Path] = (),
        ignore: Iterable[str] = (),
        branches: Mapping[str, str] = {},
    ) -> None:
        """Lays out a git directory by hand, which is ten times as fast as `git init` and takes no template.

        One with a `head` is for jobs to use, and has its own LFS store. One without is ours, and uses the user's.
        """
        for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
            (gitdir / folder).mkdir(parents=True, exist_ok=True)
        common = self.repository.common
        _write_lines(gitdir / "objects/info/alternates", [*also, *self._object_folders])
        settings = self._settings if head else self._settings | lfs.host_settings(self.repository)
        _write_lines(gitdir / "config", [_setting(key, value) for key, value in settings.items()])

        refs = {**self._tags, **branches}
        _write_lines(gitdir / "packed-refs", [f"{commit} {name}" for name, commit in refs.items()])
        own_branch = _free_branch(branches)
        _write_lines(gitdir / "HEAD", [f"ref: {own_branch}"])
        if head:
            _write_lines(gitdir / own_branch, [head])

        for name in ("shallow", "info/exclude", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copyfile(common / name, gitdir / name)
        exclude(gitdir, ignore)

    def check_out(
        self,
        path: Path,
        commit: str,
        also: Sequence[Path] = (),
        ignore: Iterable[str] = (),
        branches: Mapping[str, str] = {},
    ) -> list[str]:
        """Makes a repository at `path` with the commit's files, and those of the submodules that the user has.

        Returns the paths of the submodules that stay empty.
        """
        self.bare(path / ".git", commit, also, ignore, branches)
        # With the job's own store, LFS would give it hard links to the user's files.
        git = Git(path, config=lfs.host_settings(self.repository))
        git.raw("read-tree", "--reset", "-u", commit)
        return self._fill_submodules(git, also) if (path / submodules.FILE).is_file() else []

    def _fill_submodules(self, git: Git, also: Sequence[Path]) -> list[str]:
        declared, empty = submodules.declared(git), []
        for path, commit in submodules.pinned(git).items():
            name = declared.get(path, {}).get("name", path)
            if source := submodules.source(self.repository, path, name, commit, also):
                factory = CheckoutFactory(source)
                factory.fetch_missing(source.git.commit(commit) or "HEAD")  # `also` may hold work on top of HEAD
                empty += [f"{path}/{inner}" for inner in factory.check_out(git.cwd / path, commit, also)]
            else:
                empty.append(path)
        return empty

    @cached_property
    def _settings(self) -> dict[str, str]:
        theirs = self.repository.settings
        settings = {key: value for key, value in theirs.items() if key.startswith(_INHERITED)}
        settings |= filters.settings(self.repository)
        settings |= {key: theirs.get(key, "false") for key in _FILE_SYSTEM_TRAITS}
        hooks = (key.removesuffix(".event") for key in theirs if re.fullmatch(r"hook\..+\.event", key))
        settings |= {f"{hook}.enabled": "false" for hook in hooks}
        if self.repository.object_format == "sha1":
            return settings | _FIXED
        hashing = {"core.repositoryformatversion": "1", "extensions.objectformat": self.repository.object_format}
        return settings | _FIXED | hashing

    @cached_property
    def _object_folders(self) -> list[Path]:
        """The user's, and those that it borrows from. git would find the latter by itself, but LFS would not."""
        own = self.repository.common / "objects"
        try:
            borrowed = os.fsdecode((own / "info/alternates").read_bytes()).splitlines()
        except FileNotFoundError:
            return [own]
        return [own, *filter(Path.is_absolute, map(Path, borrowed))]

    @cached_property
    def _tags(self) -> dict[str, str]:
        """The user's tags, since builds take their version from `git describe`."""
        return self.repository.git.refs("refs/tags/*")


def exclude(gitdir: Path, paths: Iterable[str]) -> None:
    """Has the repository ignore exactly these paths."""
    with (gitdir / "info/exclude").open("ab") as file:
        file.writelines(os.fsencode(f"\n{exact_pattern(path)}\n") for path in paths)


def exact_pattern(path: str) -> str:
    """The pattern, as in `.gitignore`, that matches this path alone."""
    return "/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", path)


def remove(path: Path) -> None:
    """Deletes a throwaway folder, read-only parts too. A large one goes in the background, since nothing waits."""
    if _is_large(path):
        script = f"nice -n 19 sh -c '{_REMOVE}' sh \"$1\" &"
    else:
        shutil.rmtree(path, ignore_errors=True)
        if not path.exists():
            return
        script = _REMOVE
    quiet = subprocess.DEVNULL
    subprocess.run(["sh", "-c", script, "sh", path], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _is_large(folder: Path) -> bool:
    seen = 0
    for _, _, files in os.walk(folder):
        seen += len(files) + 1
        if seen > _MANY_FILES:
            return True
    return False


def _free_branch(taken: Iterable[str]) -> str:
    """A branch for HEAD that is none of these refs, nor a folder of one, even where case is ignored."""
    folders = [f"{name.lower()}/" for name in taken]
    branch = "refs/heads/work"
    while any(folder.startswith(f"{branch}/") for folder in folders):
        branch += "_"
    return branch


def _write_lines(path: Path, lines: Iterable[str | Path]) -> None:
    path.write_bytes(b"".join(os.fsencode(line) + b"\n" for line in lines))


def _setting(key: str, value: str) -> str:
    """One setting, with its own section heading, as git's configuration files have it."""
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    if subsection:
        section += " " + _quote(subsection)
    return f"[{section}]\n\t{name} = {_quote(value)}"


def _quote(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
