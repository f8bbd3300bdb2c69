"""A git remote, reached through git itself so that the user's credentials and proxies work."""

import hashlib
import re
from collections.abc import Iterable

from vibegit.git.repository import GitFailed, Repository, ref_table
from vibegit.model.errors import Refusal
from vibegit.model.names import LEDGER, NOTES, REMOTES

_FETCH = (
    "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
    "--no-auto-maintenance", "--refmap=", "--stdin",
)  # fmt: skip


class Remote:
    def __init__(self, repository: Repository, name: str) -> None:
        """`name` is a configured remote, a URL or a path."""
        self._repository, self._git, self.name = repository, repository.git, name
        self.label = re.sub(r"//[^/@]*@", "//", name)  # without credentials
        plain = re.fullmatch(r"\w[\w-]*", name, re.ASCII)
        self.tracking = f"{REMOTES}{name if plain else hashlib.sha256(name.encode(errors='replace')).hexdigest()[:12]}/"

    def landing(self, branch: str) -> str:
        """Where a fetched branch is kept. The names are flat, so `a` and `a/b` never clash."""
        return f"{self.tracking}heads/{branch.removeprefix('refs/heads/').replace('/', '%')}"

    def refs(self, *patterns: str) -> dict[str, str]:
        return ref_table(self._ask("ls-remote", "--refs", "--", self.name, *patterns))

    def fetch(self, refspecs: Iterable[str], *options: str) -> None:
        """In a partial clone the ledger comes whole, and code by the clone's own filter."""
        if wanted := "".join(f"{refspec}\n" for refspec in refspecs):
            whole = ["--no-filter"] * wanted.lstrip("+").startswith((LEDGER, NOTES))
            self._ask(*_FETCH, *whole, *options, "--", self.name, stdin=wanted.encode())

    def pushes_elsewhere(self) -> list["Remote"]:
        """Where a push goes, if that is not just where a fetch comes from."""
        fetched, pushed = (
            self._git.maybe("remote", "get-url", *how, "--", self.name) for how in ((), ("--push", "--all"))
        )
        return [Remote(self._repository, url) for url in pushed.split("\n")] if pushed and pushed != fetched else []

    def push(self, refspecs: Iterable[str]) -> None:
        """Atomic and never forced. The user's pre-push hook keeps its veto."""
        options = ("--quiet", "--atomic", "--no-follow-tags", "--recurse-submodules=no")
        self._ask("push", *options, "--", self.name, *refspecs)

    def _ask(self, *args: str, stdin: bytes = b"") -> str:
        try:
            return self._git.raw(*args, stdin=stdin, hooks=args[0] == "push").decode(errors="replace")
        except GitFailed as error:
            code, verb = ("push_refused", "push to") if args[0] == "push" else ("remote_unreachable", "read from")
            hint = "nothing was lost; fix what git reports, and try again"
            raise Refusal(code, f"cannot {verb} {self.label}:\n{error.reason}", hint) from None
