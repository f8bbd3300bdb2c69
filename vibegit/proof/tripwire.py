"""Notices product that starts to have a say in what is checked. It reads syntax, so a disguised form gets past it."""

import posixpath
from collections.abc import Iterator

from vibegit.git.objects import Item
from vibegit.proof.change import Change
from vibegit.toolchains import registry

_MOST = 5


def suspicions(change: Change, *, exit_code_only: bool) -> list[str]:
    """One line for each. Where there are per-test results, they show an early exit better than the code does."""
    found = [*_new_habits(change), *_escaping_links(change), *(_early_exits(change) if exit_code_only else ())]
    return found[:_MOST]


def _new_habits(change: Change) -> Iterator[str]:
    """What the product already did somewhere is no sign."""
    found = {
        path: _habits(change, path, after) - _habits(change, path, before) for path, before, after in change.product
    }
    if not any(found.values()):
        return
    usual: set[str] = set()
    for path, item in change.objects.files(change.base).items():
        if registry.has_language(path) and change.sides.is_product(path):
            usual |= _habits(change, path, item)
    for path, habits in found.items():
        yield from (f"{path} is product code, and it now {habit}" for habit in sorted(habits - usual))


def _habits(change: Change, path: str, item: Item | None) -> set[str]:
    language = registry.language_of(path)
    source = change.read(item) if language else None
    return language.suspicious(path, source) if language and source else set()


def _early_exits(change: Change) -> Iterator[str]:
    """A program that the verifier starts may end as it likes. A module that it imports may not."""
    started = {posixpath.basename(word) for words in change.sides.scripts.commands for word in words}
    for path, before, after in change.product:
        language = registry.language_of(path)
        if language is None or posixpath.basename(path) in started:
            continue
        did, does = (language.exits_on_loading(path, change.read(item) or b"") for item in (before, after))
        if does and not did:
            yield f"{path} can now end the verifier with exit code 0, just by being imported"


def _escaping_links(change: Change) -> Iterator[str]:
    for path, _, after in (*change.product, *change.verifier):
        if not after or not after.is_link:
            continue
        target = change.objects.read(after.id).decode(errors="replace")
        reached = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        if reached.startswith(("/", "../")) and target != "/dev/null":
            yield f"{path} links out of the repository, to {target}, which is no part of the result"
