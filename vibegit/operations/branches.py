"""The default branch, and the branch that work is promised to."""

from contextlib import suppress

import msgspec

from vibegit.git.objects import is_branch_name
from vibegit.git.repository import Repository
from vibegit.model.errors import Refusal
from vibegit.model.plans import Target


def remotes(repository: Repository) -> list[str]:
    return [
        key[len("remote.") : -len(".url")]
        for key in repository.settings
        if key.startswith("remote.") and key.endswith(".url")
    ]


def _default(repository: Repository) -> str | None:
    """The full name of `origin/HEAD`'s branch, else of `main`, else of `master`."""
    candidates = (
        "refs/remotes/origin/HEAD",
        "refs/heads/main",
        "refs/heads/master",
        "refs/remotes/origin/main",
        "refs/remotes/origin/master",
    )
    listing = repository.git.text("for-each-ref", "--format=%(refname) %(symref)", *candidates)
    found = {line.split()[0]: line.split()[-1] for line in listing.splitlines()}
    return next((found[name] for name in candidates if name in found), None)


def fork_point(repository: Repository) -> str:
    head, default = repository.commit("HEAD"), _default(repository)
    if base := default and repository.git.maybe("merge-base", default, head):
        return base
    cause = f"HEAD shares no history with {default} in this clone" if default else "there is no default branch"
    raise Refusal("no_base", f"{cause}, so there is nothing to compare with", "name the base: --base REV")


def target(repository: Repository, name: str) -> Target:
    """`main` is a local branch, and `origin/main` a branch of that remote."""
    plain = name.removeprefix("refs/heads/").removeprefix("refs/remotes/")
    known = [] if name.startswith("refs/heads/") else sorted({*remotes(repository), "origin"}, key=len, reverse=True)
    remote = next((remote for remote in known if plain.startswith(f"{remote}/")), None)
    branch = plain.removeprefix(f"{remote}/") if remote else plain
    with suppress(ValueError):
        if is_branch_name(branch):
            return msgspec.convert({"branch": branch, "remote": remote}, Target)
    raise Refusal("bad_branch", f"'{name}' is not a branch name", "write it like main or origin/main")


def promised(repository: Repository, name: str | None) -> Target | None:
    """Unless one is named, the default branch's upstream, else that branch itself."""
    if name or not (default := _default(repository)):
        return target(repository, name) if name else None
    found = target(repository, default)
    remote, merge = (repository.settings.get(f"branch.{found.branch}.{key}") for key in ("remote", "merge"))
    if not found.remote and merge and remote in remotes(repository):
        return target(repository, f"{remote}/{merge.removeprefix('refs/heads/')}")
    return found
