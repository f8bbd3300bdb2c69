"""Commits to the user's branches, and moves them, as the user's own git would."""

from pathlib import Path

from vibegit.git.repository import Git, GitFailed, Repository
from vibegit.model.errors import Refusal

_MERGE = ("merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance")


def commit(repository: Repository, tree: str, parents: list[str], message: str, author_of: str | None = None) -> str:
    """Makes a commit as the user, signed if they sign theirs. It can take its author from another commit."""
    git = repository.git
    if author_of:
        author = git.text("rev-list", "-1", "--no-commit-header", "--format=%an%n%ae", author_of)
        name, _, email = author.partition("\n")
        git = git.using({"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email})
    options = [word for parent in parents for word in ("-p", parent)]
    if git.maybe("config", "--type=bool", "commit.gpgSign") == "true":
        options.append("-S")
    return git.text("commit-tree", *options, tree, stdin=message.encode(errors="replace"))


def fast_forward(repository: Repository, branch: str, old: str | None, new: str) -> bool:
    """Moves a branch, with the files of any worktree that has it checked out. Returns False if it has left `old`.

    git refuses where that would overwrite uncommitted work, or disturb a merge or a rebase.
    """
    ref, env = f"refs/heads/{branch}", {"GIT_REFLOG_ACTION": "vibe land"}
    if repository.git.commit(ref) != old:
        return False
    try:
        if worktree := _checked_out_in(repository, ref):
            Git(worktree, env).raw(*_MERGE, new)
        else:
            repository.git.using(env, {"protocol.file.allow": "always"}).raw(*_FETCH, ".", f"{new}:{ref}")
    except GitFailed as error:
        if repository.git.commit(ref) != old:
            return False
        hint = "commit or stash what is in the way, then land again; nothing was changed"
        raise Refusal("branch_busy", f"{branch} cannot be moved:\n{error.reason}", hint) from None
    return True


def current(repository: Repository) -> str | None:
    """The full name of the branch that is checked out here."""
    return repository.git.maybe("symbolic-ref", "--quiet", "HEAD")


def _checked_out_in(repository: Repository, ref: str) -> Path | None:
    listing = repository.git.text("worktree", "list", "--porcelain", "-z")
    for lines in (record.split("\0") for record in listing.split("\0\0")):
        path = Path(lines[0].removeprefix("worktree "))
        if f"branch {ref}" in lines and path.is_dir():
            return path
    return None
