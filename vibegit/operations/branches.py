"""The default branch, and the branch that work is promised to."""

import os
from contextlib import suppress

import msgspec

from vibegit.git.objects import is_branch_name
from vibegit.git.remote import Remote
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


def base_of_work(repository: Repository, revision: str | None, work: str = "HEAD") -> str:
    """The commit to compare the work with: the one named, or else the one that its branch was cut from.

    A pipeline of GitLab may check out a merge with the target branch, whose commits are other people's.
    """
    base = repository.commit(revision) if revision else _fork_point(repository, work)
    merged_with = os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
    if merged_with and (tip := repository.git.commit(merged_with)):
        is_later = _is_ancestor(repository, base, tip) and _is_ancestor(repository, tip, work)
        if is_later:
            return tip
    return base


def _fork_point(repository: Repository, work: str) -> str:
    """The last commit that the work shares with any copy of the default branch, as `origin` may be a stale fork."""
    head, default = repository.commit(work), _default(repository)
    if default is None:
        raise _no_base("there is no default branch")
    name = target(repository, default).branch
    copies = repository.git.refs(f"refs/heads/{name}", *(f"refs/remotes/{each}/{name}" for each in remotes(repository)))
    copies.pop(
        repository.git.maybe("rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", work) or "", None
    )
    # Another copy that holds all of the work, as a remote to deploy to does, says nothing of where the work began.
    others = [commit for commit in copies.values() if commit == head or not _is_ancestor(repository, head, commit)]
    if base := repository.git.maybe("merge-base", head, default, *others):
        return base
    raise _no_base(f"{work} shares no history with {default} in this clone")


def _is_ancestor(repository: Repository, ancestor: str, commit: str) -> bool:
    return repository.git.maybe("merge-base", "--is-ancestor", ancestor, commit) is not None


def _no_base(cause: str) -> Refusal:
    return Refusal("no_base", f"{cause}, so there is nothing to compare with", "name the base: --base REV")


def last_seen(repository: Repository, branch: Target | None) -> str | None:
    """The branch's commit, as far as this clone knows without asking a remote."""
    if branch is None:
        return None
    if branch.remote:
        return repository.git.commit(f"refs/remotes/{branch.remote}/{branch.branch}")
    return repository.git.commit(f"refs/heads/{branch.branch}")


def tip_now(repository: Repository, branch: Target) -> str | None:
    """The branch's commit. A remote itself is asked, since a tracking ref says only what it once held."""
    if not branch.remote:
        return last_seen(repository, branch)
    if branch.remote not in remotes(repository):
        raise Refusal("no_remote", f"this clone has no remote '{branch.remote}'", "add it with `git remote add`")
    remote, ref = Remote(repository, branch.remote), f"refs/heads/{branch.branch}"
    if ref not in remote.refs(ref):
        return None
    remote.fetch([f"+{ref}:{remote.landing(ref)}"])
    return repository.git.commit(remote.landing(ref))


def names_in_a_checkout(branch: Target | None) -> tuple[str, ...]:
    """The refs by which a test command may ask for the target branch, as `jest --changedSince=main` does."""
    if branch is None:
        return ()
    return f"refs/heads/{branch.branch}", f"refs/remotes/{branch.remote or 'origin'}/{branch.branch}"


def target(repository: Repository, name: str) -> Target:
    """Reads a branch's name: `main` is a local branch, and `origin/main` a branch of that remote."""
    remote, branch = _split(repository, name)
    with suppress(ValueError):
        if is_branch_name(branch):
            return msgspec.convert({"branch": branch, "remote": remote}, Target)
    raise Refusal("bad_branch", f"'{name}' is not a branch name", "write it like main or origin/main")


def _split(repository: Repository, name: str) -> tuple[str | None, str]:
    """The remote that a name starts with, if any, and the rest. Of two remotes that fit, the longer one counts."""
    plain = name.removeprefix("refs/heads/").removeprefix("refs/remotes/")
    if not name.startswith("refs/heads/"):
        for remote in sorted({*remotes(repository), "origin"}, key=len, reverse=True):
            if plain.startswith(f"{remote}/"):
                return remote, plain.removeprefix(f"{remote}/")
    return None, plain


def promised(repository: Repository, name: str | None) -> Target | None:
    """The branch that is named; or else the default branch's upstream, or that branch itself."""
    if name:
        return target(repository, name)
    default = _default(repository)
    if default is None:
        return None
    found = target(repository, default)
    remote, merge = (repository.settings.get(f"branch.{found.branch}.{key}") for key in ("remote", "merge"))
    if not found.remote and merge and remote in remotes(repository):
        return target(repository, f"{remote}/{merge.removeprefix('refs/heads/')}")
    return found
