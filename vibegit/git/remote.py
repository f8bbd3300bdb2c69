"""Talks to a remote through git itself, so that the user's credentials and proxies work."""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from vibegit.git.repository import GitFailed, Repository, ref_table
from vibegit.model.errors import Refusal
from vibegit.model.names import LEDGER, NOTES, REMOTES

_FETCH_OPTIONS = (
    "--quiet",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-maintenance",
    "--refmap=",
    "--stdin",
)
_PUSH_OPTIONS = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
_TRY_AGAIN = "nothing was lost; fix what git reports, and try again"

# The push protocol has no codes. These are the statuses that it gives, untranslated, when another push got in the way.
_RACE_STATUS = re.compile(
    r"cannot lock ref|failed to (?:lock|update ref)|fetch first|non-fast-forward|atomic transaction failed"
)


class Unreachable(Refusal):
    """A remote could not be listed or fetched from."""

    def __init__(self, label: str, reason: str) -> None:
        super().__init__("remote_unreachable", f"cannot read from {label}:\n{reason}", _TRY_AGAIN)


class PushRefused(Refusal):
    """A push failed. `may_be_race` says whether the same push could go through in a moment."""

    def __init__(self, label: str, reason: str) -> None:
        super().__init__("push_refused", f"cannot push to {label}:\n{reason}", _TRY_AGAIN)
        self.reason = reason
        self.may_be_race = bool(_RACE_STATUS.search(reason))


class Remote:
    def __init__(self, repository: Repository, name: str) -> None:
        """`name` is a configured remote, a URL or a path."""
        self._repository = repository
        self._git = repository.git
        self.name = name
        self.label = _without_credentials(name)
        self.tracking = f"{REMOTES}{_as_ref_part(name)}/"  # the prefix of our refs that remember it

    @cached_property
    def address(self) -> str:
        """The URL or path that is fetched from, without credentials."""
        return _without_credentials(self._git.text("ls-remote", "--get-url", "--", self.name))

    def landing(self, branch: str) -> str:
        """Where a fetched branch is kept. The names are flat, so `a` and `a/b` never clash."""
        return f"{self.tracking}heads/{branch.removeprefix('refs/heads/').replace('/', '%')}"

    def refs(self, *patterns: str) -> dict[str, str]:
        """The ids of the remote's refs that match, by name. With no pattern, all do."""
        return ref_table(self._read("ls-remote", "--refs", "--", self.name, *patterns))

    def fetch(self, refspecs: Iterable[str], *options: str) -> None:
        """Fetches refs. In a partial clone the ledger comes whole, and code by the clone's own filter."""
        lines = "".join(f"{refspec}\n" for refspec in refspecs)
        if not lines:
            return
        if lines.lstrip("+").startswith((LEDGER, NOTES)):
            options = ("--no-filter", *options)
        self._read("fetch", *_FETCH_OPTIONS, *options, "--", self.name, stdin=lines.encode())

    def acknowledges(self, commit: str) -> bool:
        """Whether the remote says that it has the commit. Nothing is sent but ids, and nothing is fetched."""
        git = self._git.using(config={"protocol.version": "2"})
        options = ("--negotiate-only", f"--negotiation-tip={commit}", "--no-recurse-submodules")
        return commit in (git.maybe("fetch", *options, "--", self.name) or "").split()

    def push(self, refspecs: Iterable[str], *, atomic: bool = True) -> None:
        """Pushes, and never by force. The user's pre-push hook keeps its veto."""
        options = (*_PUSH_OPTIONS, "--atomic" if atomic else "--no-atomic")
        try:
            self._git.raw("push", *options, "--", self.name, *refspecs, hooks=True)
        except GitFailed as error:
            raise PushRefused(self.label, error.reason) from None

    @cached_property
    def destinations(self) -> list[Remote]:
        """Where a push goes: to this remote, or to the other addresses that it has for pushing."""
        fetch_url = self._git.maybe("remote", "get-url", "--", self.name)
        push_urls = self._git.maybe("remote", "get-url", "--push", "--all", "--", self.name)
        if not push_urls or push_urls == fetch_url:
            return [self]
        return [Remote(self._repository, url) for url in push_urls.split("\n")]

    def local_gitdir(self) -> Path | None:
        """The remote's git folder, if it is on this machine."""
        folder = self._git.cwd / self.address.removeprefix("file://")
        return next((gitdir for gitdir in (folder / ".git", folder) if (gitdir / "refs").is_dir()), None)

    def _read(self, *args: str, stdin: bytes = b"") -> str:
        try:
            return self._git.raw(*args, stdin=stdin).decode(errors="replace")
        except GitFailed as error:
            raise Unreachable(self.label, error.reason) from None


def _without_credentials(url: str) -> str:
    return re.sub(r"://[^/@]*@", "://", url)


def _as_ref_part(name: str) -> str:
    """The name itself if it is one word, and otherwise a digest of it."""
    if re.fullmatch(r"\w[\w-]*", name, re.ASCII):
        return name
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
