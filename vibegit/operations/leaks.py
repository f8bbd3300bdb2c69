"""Finds secrets that a result adds to a repository. Pushing it would publish each of its commits."""

from collections.abc import Callable, Iterator

from vibegit.git.objects import Commit, Item, Objects

Search = Callable[[str], dict[str, str]]  # finds the secrets in a text, each with a description


def added(objects: Objects, base: str, result: str, search: Search) -> str | None:
    """Describes the first secret that a commit since the base brings, if one does."""
    for commit in objects.commits_since(base, result):
        for description in _added_by(objects, commit, search):
            return description
    return None


def _added_by(objects: Objects, commit: Commit, search: Search) -> Iterator[str]:
    """The secrets in the commit's message and changed files. One that its file held before is not new."""
    yield from search(commit.message.decode(errors="replace")).values()
    for _, before, after in objects.changes(objects.commit(commit.parents[0]).tree, commit.tree):
        if secrets := _in_file(objects, after, search):
            earlier = _in_file(objects, before, search)
            yield from (description for secret, description in secrets.items() if secret not in earlier)


def _in_file(objects: Objects, item: Item | None, search: Search) -> dict[str, str]:
    if item is None or not item.is_file:
        return {}
    return search(objects.read(item.id).decode(errors="replace"))
