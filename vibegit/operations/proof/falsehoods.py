"""Trees that are wrong on purpose. A verifier that passes one of them has not examined the work."""

from collections.abc import Iterable
from typing import NamedTuple

from vibegit.git.objects import Item
from vibegit.operations.proof.split import SOURCE, Split
from vibegit.toolchains.python_source import Source, behaviour, docstring

MARK = "git vibe control"
# The source spells the mark apart, so that only running it prints the mark whole.
_RAISE = b'raise Exception("git vibe {}".format("control"))'
_GARBAGE = b")]} git vibe made this file unloadable on purpose {[(\n"


class Falsehood(NamedTuple):
    name: str
    tree: str
    subjects: list[str]  # the functions that raise, or the files that cannot be loaded


def raising(split: Split, *, everywhere: bool = False) -> Falsehood | None:
    """The result, with each Python function that the work changed made to raise. None if there is no such function."""
    objects, edits, names = split.objects, {}, []
    for path, item in _product(split, everywhere).items():
        if not path.endswith(".py") or not item.is_file:
            continue
        try:
            source = Source(objects.read(item.id))
            changed = list(source.functions) if everywhere else _changed(source, objects.file(split.base, path))
        except (SyntaxError, RecursionError):
            continue
        for name in changed:
            function = source.scopes[name]
            first, *rest = function.body
            if docstring(function) and not rest:
                source.replace(first, source.text(first) + b"; " + _RAISE)
            else:
                source.insert_before(rest[0] if docstring(function) else first, _RAISE)
        if changed:
            edits[path] = Item(objects.write("blob", source.edited()), item.mode)
            names += [f"{path}::{name[1:].rstrip(chr(39))}" for name in changed]
    return Falsehood("raise", objects.edit(split.result, edits), names) if edits else None


def unloadable(split: Split, paths: Iterable[str] | None = None, *, everywhere: bool = False) -> Falsehood | None:
    """The result, with changed files spoilt. Only source files, if there are any: a broken manifest shows nothing."""
    product = {path: item for path, item in _product(split, everywhere).items() if item.is_file}
    chosen = list(paths or ()) or [path for path in product if SOURCE.search(path)] or list(product)
    garbage = split.objects.write("blob", _GARBAGE)
    edits = {path: Item(garbage, product[path].mode) for path in chosen}
    return Falsehood("unloadable", split.objects.edit(split.result, edits), chosen) if edits else None


def for_preserving(split: Split) -> Falsehood | None:
    """Where no changed product file is left to spoil, the whole product is."""
    everywhere = split.tests_only or not any(change.after for change in split.product)
    if not everywhere:
        return raising(split) or unloadable(split)
    spoilt = unloadable(split, everywhere=True)
    python = sum(path.endswith(".py") for path in spoilt.subjects) if spoilt else 0
    return (raising(split, everywhere=True) if spoilt and 2 * python >= len(spoilt.subjects) else None) or spoilt


def _product(split: Split, everywhere: bool) -> dict[str, Item]:
    if everywhere:
        return {path: item for path, item in split.objects.files(split.result).items() if split.is_product(path)}
    items = ((change.path, split.objects.item(split.result, change.path)) for change in split.product if change.after)
    return {path: item for path, item in items if item}


def _changed(source: Source, before: bytes | None) -> list[str]:
    """A function that only holds a changed one is not itself changed."""
    try:
        old = {name: behaviour(each, nested=False) for name, each in Source(before or b"").functions.items()}
    except SyntaxError:
        old = {}
    return [name for name, each in source.functions.items() if behaviour(each, nested=False) != old.get(name)]
