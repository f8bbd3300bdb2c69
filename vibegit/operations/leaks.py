"""Secrets that a result adds to a repository. Pushing it would publish each of its commits."""

from collections.abc import Callable, Iterator

from vibegit.git.objects import Item, Objects

Search = Callable[[str], dict[str, str]]


def added(objects: Objects, base: str, result: str, search: Search) -> str | None:
    """Describes the first secret that a commit brings. One that its file held before is not news."""

    def held(item: Item | None) -> dict[str, str]:
        return search(objects.read(item.id).decode(errors="replace")) if item and item.is_file else {}

    def found() -> Iterator[str]:
        for commit in objects.commits_since(base, result):
            yield from search(commit.message.decode(errors="replace")).values()
            for _, before, after in objects.changes(objects.commit(commit.parents[0]).tree, commit.tree):
                now = held(after)
                yield from (now[secret] for secret in now.keys() - (held(before) if now else {}).keys())

    return next(found(), None)
