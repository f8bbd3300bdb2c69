"""Finds the file that holds a Rust module."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tree_sitter_rust
from tree_sitter import Language, Node, Parser


class _Module(NamedTuple):
    file: Path
    body: Node
    folder: Path  # of its modules' files
    base: Path  # from which a `#[path]` in it counts


@cache
def file_of(root: Path, modules: tuple[str, ...]) -> Path:
    """Follows a module path from a crate's root. Modules that a macro makes belong to the file that calls it."""
    module = _in_file(root, root.parent)
    for name in modules:
        child = _child(module, name.removeprefix("r#"))
        if child is None:
            break
        module = child
    return module.file


def _child(parent: _Module, name: str) -> _Module | None:
    declared = _declarations(parent.body).get(name, [])
    for item, path in declared:
        if body := item.child_by_field_name("body"):
            folder = parent.base / path if path else parent.folder / name
            return _Module(file=parent.file, body=body, folder=folder, base=folder)
        if path and (file := parent.base / path).is_file():
            return _in_file(file, file.parent)
    if not declared and not _is_in_a_macro(parent.body, name):
        return None
    for file in (parent.folder / f"{name}.rs", parent.folder / name / "mod.rs"):
        if file.is_file():
            return _in_file(file, parent.folder / name)
    return None


@cache
def _in_file(file: Path, folder: Path) -> _Module:
    source = file.read_bytes() if file.is_file() else b""
    tree = Parser(Language(tree_sitter_rust.language())).parse(source)
    return _Module(file=file, body=tree.root_node, folder=folder, base=file.parent)


@cache
def _declarations(body: Node) -> dict[str, list[tuple[Node, str]]]:
    """The `mod` items by name, each with its `#[path]`."""
    found: dict[str, list[tuple[Node, str]]] = {}
    path = ""
    for item in body.named_children:
        if item.type == "attribute_item":
            path = _path_in(item.named_children[0]) or path
        elif not item.is_extra:
            if item.type == "mod_item":
                found.setdefault(_text(item.child_by_field_name("name")).removeprefix("r#"), []).append((item, path))
            path = ""
    return found


def _is_in_a_macro(body: Node, name: str) -> bool:
    """Whether a macro may declare the module: `cfg_if!` by its name, or `automod::dir!` by its folder."""
    declaration = re.compile(rf"\bmod\s+{re.escape(name)}\s*;|\bdir!")
    macros = (item for item in body.named_children if item.type in ("macro_invocation", "expression_statement"))
    return any(declaration.search(_text(macro)) for macro in macros)


def _path_in(attribute: Node) -> str:
    value = attribute.child_by_field_name("value")
    if value is None or _text(attribute.named_children[0]) != "path":
        return ""
    return "".join(map(_text, value.named_children))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
