"""Throwaway repositories that borrow the user's objects, and share nothing else with them."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from vibegit.git.objects import EMPTY_TREE
from vibegit.git.repository import Git, Repository
from vibegit.model.errors import Refusal

_INHERITED = ("user.name", "user.email", "filter.", "core.autocrlf", "core.eol", "core.excludesfile")
_MANY_FILES = 5000


class CheckoutFactory:
    """The user's repository, as the source of throwaway ones."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository

    def fetch_missing(self, commit: str) -> None:
        """A partial clone lacks blobs, and a borrower cannot ask for them."""
        if self.repository.is_partial:
            self.repository.git.raw("diff", "--shortstat", "--no-ext-diff", "--no-textconv", EMPTY_TREE, commit)

    def bare(
        self, gitdir: Path, head: str | None = None, also: Sequence[Path] = (), ignore: Iterable[str] = ()
    ) -> None:
        """Lays out a git directory by hand, which is ten times as fast as `git init` and takes no template."""
        for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
            (gitdir / folder).mkdir(parents=True, exist_ok=True)
        common = self.repository.common
        lenders = (*also, common / "objects")
        (gitdir / "objects/info/alternates").write_bytes(b"".join(os.fsencode(path) + b"\n" for path in lenders))
        (gitdir / "HEAD").write_text("ref: refs/heads/work\n")
        if head:
            (gitdir / "refs/heads/work").write_text(head + "\n")
        (gitdir / "config").write_bytes(self._config)
        (gitdir / "packed-refs").write_bytes(self._tags)
        for name in ("shallow", "info/exclude", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copyfile(common / name, gitdir / name)
        with (gitdir / "info/exclude").open("ab") as exclude:
            exclude.writelines(b"\n/" + os.fsencode(_escape(path)) + b"\n" for path in ignore)

    def check_out(self, path: Path, commit: str, also: Sequence[Path] = (), ignore: Iterable[str] = ()) -> None:
        self.bare(path / ".git", commit, also, ignore)
        git = Git(path)
        git.raw("read-tree", "--reset", "-u", commit)
        if (path / ".gitmodules").is_file():
            for module, pinned in submodules(git).items():
                source = self.repository.top / module if self.repository.top else None
                if source and (source / ".git").exists() and Git(source).commit(pinned):
                    CheckoutFactory(Repository(source, from_environment=False)).check_out(path / module, pinned)

    def link(self, path: Path, names: Iterable[str]) -> None:
        """Supplies what git does not track. Whatever the checkout has already is left as it is."""
        for name in names:
            source, link = self.repository.checkout / name, path / name
            if not source.exists():
                raise Refusal("link_missing", f"{name} is to be linked, but your checkout lacks it", f"create {name}")
            if not os.path.lexists(link) and link.parent.resolve().is_relative_to(path.resolve()):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(source)

    @cached_property
    def _config(self) -> bytes:
        settings = {key: value for key, value in self.repository.settings.items() if key.startswith(_INHERITED)}
        for key in ("core.ignorecase", "core.precomposeunicode"):
            settings[key] = self.repository.settings.get(key, "false")
        settings |= {
            "core.repositoryformatversion": "0", "core.hooksPath": ".git/hooks", "core.fsmonitor": "false",
            "core.splitIndex": "false", "core.ignoreStat": "false", "core.sparseCheckout": "false",
            "commit.gpgSign": "false", "tag.gpgSign": "false", "gc.auto": "0", "maintenance.auto": "false",
            "checkout.workers": "0", "lfs.storage": str(self.repository.common / "lfs"),
        }  # fmt: skip
        lines = []
        for key, value in settings.items():
            section, _, rest = key.partition(".")
            subsection, _, name = rest.rpartition(".")
            lines.append(f"[{section}{' ' + _quote(subsection) if subsection else ''}]\n\t{name} = {_quote(value)}\n")
        return os.fsencode("".join(lines))

    @cached_property
    def _tags(self) -> bytes:
        """Builds take their version from `git describe`."""
        return self.repository.git.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags/*")


def submodules(git: Git) -> dict[str, str]:
    rows = (row.split("\t", 1) for row in git.paths("ls-files", "--stage") if row.startswith("160000 "))
    return {path: details.split()[1] for details, path in rows}


def remove(path: Path) -> None:
    """Deletes a throwaway folder; a large one in the background, since nothing waits on it."""
    script = 'rm -rf -- "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }'
    if any(seen > _MANY_FILES for seen in accumulate(len(files) + 1 for _, _, files in os.walk(path))):
        script = f"nice -n 19 sh -c '{script}' sh \"$1\" &"
    else:
        shutil.rmtree(path, ignore_errors=True)
        if not path.exists():
            return
    quiet = subprocess.DEVNULL
    subprocess.run(["sh", "-c", script, "sh", path], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _quote(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _escape(path: str) -> str:
    return "".join("\\" + char if char in "*?[\\ " else char for char in path)
