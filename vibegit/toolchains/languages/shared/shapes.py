"""Reduces code to what it means, so that two pieces which differ only in inert syntax compare equal."""

import re
from collections.abc import Container, Iterable

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import Rules
from vibegit.toolchains.languages.shared.syntax import text

Shape = str | tuple["Shape", ...]


def shape(rules: Rules, node: Node, without: Container[Node] = ()) -> Shape:
    """The node's meaning, leaving out those of its descendants that are in `without`."""
    spelling = rules.spelling(node)
    if spelling is not None:
        return spelling
    node_kind = node.type
    if node_kind in rules.casts:
        return shape(rules, node.children[0], without)
    if node.child_count == 0 and node_kind not in rules.blocks:
        return text(node).replace("\r\n", "\n").removesuffix("\r")
    inner = []
    for child in _children_that_count(rules, node, without):  # a comprehension would halve the depth that can be read
        inner.append(shape(rules, child, without))
    if node_kind in rules.transparent and len(inner) == 1:
        return inner[0]
    if node_kind in rules.unordered:
        inner.sort(key=repr)
    return (rules.synonyms.get(node_kind, node_kind), *inner)


def _children_that_count(rules: Rules, node: Node, without: Container[Node]) -> list[Node]:
    children = rules.children(node)
    if node.type not in rules.exact:
        children = [child for child in children if child.type not in rules.punctuation]
    elif _has_idle_comma(rules, node.type, children):
        children = [*children[:-2], children[-1]]
    return [child for child in children if child not in without and not rules.is_inert(child)]


def _has_idle_comma(rules: Rules, node_kind: str, children: list[Node]) -> bool:
    """Whether a comma that changes nothing stands before the closing bracket."""
    if len(children) < 4 or children[-2].type != ",":
        return False
    return node_kind not in rules.tuples_by_comma or any(each.type == "," for each in children[:-2])


def shapes(rules: Rules, nodes: Iterable[Node], without: Container[Node] = ()) -> Shape:
    return tuple(shape(rules, node, without) for node in nodes if node not in without)


def without_quoting(content: str) -> str:
    """A string's content, less the escapes that only its kind of quotes called for."""
    return re.sub(r"""\\(["'])|(\\.)""", r"\1\2", content.replace("\r\n", "\n"))


class Union:
    """Whatever is in either of two containers, without the cost of copying them."""

    def __init__(self, first: Container[Node], second: Container[Node]) -> None:
        self._first, self._second = first, second

    def __contains__(self, node: object) -> bool:
        return node in self._first or node in self._second
