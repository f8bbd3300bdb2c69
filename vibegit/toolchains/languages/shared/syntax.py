"""Parses a file, and finds things in its syntax tree."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from vibegit.toolchains.languages.shared.respelling import Respelling, respelled

_MARGIN = 2000


class Grammar(NamedTuple):
    """Where a grammar is installed. It is loaded when a file first needs it."""

    module: str
    function: str = "language"
    respellings: tuple[Respelling, ...] = ()


class Source:
    """One version of one file."""

    def __init__(self, grammar: Grammar, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self._grammar = grammar
        self._found: dict[frozenset[str], list[Node]] = {}
        self.root = _parse(grammar, data + b"\n")  # some grammars need a last newline

    def find(self, kinds: Iterable[str]) -> list[Node]:
        """The nodes of these kinds, in the order of the text, with outer ones first."""
        wanted = frozenset(kinds)
        if wanted not in self._found:
            nodes = QueryCursor(_query(self._grammar, wanted)).captures(self.root).get("found", [])
            self._found[wanted] = sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte))
        return self._found[wanted]

    def between(self, start: int, end: int) -> str:
        return decoded(self.data[start:end])

    def whole_lines(self, node: Node) -> str:
        """The text of the lines that the node is on. Those of minified code are cut short."""
        before = self.data[max(0, node.start_byte - _MARGIN) : node.start_byte].rpartition(b"\n")[2]
        after = self.data[node.end_byte : node.end_byte + _MARGIN].partition(b"\n")[0]
        return self.between(node.start_byte - len(before), node.end_byte + len(after))

    def errors(self) -> list[Node]:
        """What the grammar could not read, and what it found missing."""
        suspects = walk(self.root, enter=lambda node: node.has_error and not node.is_error)
        return [node for node in suspects if node.has_error and (node.is_error or not _holds_error(node))]


def _parse(grammar: Grammar, data: bytes) -> Node:
    buffer = bytearray(respelled(data, grammar.respellings))
    tree = Parser(_load(grammar)).parse(buffer)
    buffer[:] = data  # the nodes read their text from this buffer
    return tree.root_node


def _holds_error(node: Node) -> bool:
    return any(child.has_error for child in node.children)


@cache
def _load(grammar: Grammar) -> Language:
    return Language(getattr(import_module(grammar.module), grammar.function)())


@cache
def _query(grammar: Grammar, kinds: frozenset[str]) -> Query:
    language = _load(grammar)
    patterns = [f"({kind}) @found" for kind in sorted(kinds) if language.id_for_node_kind(kind, True)]
    return Query(language, " ".join(patterns))


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


def decoded(data: bytes) -> str:
    """Text from which `encoded` gives the same bytes back, whatever the file's encoding."""
    return data.decode(errors="surrogateescape")


def encoded(code: str) -> bytes:
    return code.encode(errors="surrogateescape")


def text(node: Node | None) -> str:
    return decoded(node.text or b"") if node else ""


def one_line(node: Node | None) -> str:
    return " ".join(text(node).split())


def line(node: Node) -> int:
    return node.start_point[0] + 1


def field(node: Node | None, *names: str) -> Node | None:
    """The child in the first of these fields that the node has."""
    for name in names:
        if node and (child := node.child_by_field_name(name)):
            return child
    return None


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def first_part(node: Node | None) -> Node | None:
    return next(iter(parts(node)), None)


def unwrapped(node: Node | None, *wrappers: str) -> Node | None:
    """What the node holds if it is of one of these kinds, such as the call in an `await`. Otherwise the node itself."""
    if kind(node) in wrappers:
        return first_part(node)
    return node


def kind(node: Node | None) -> str:
    return node.type if node else ""


def has_child(node: Node, child_kind: str) -> bool:
    return any(child.type == child_kind for child in node.children)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def enclosing(node: Node, wanted: Collection[str]) -> Node | None:
    return next((each for each in ancestors(node) if each.type in wanted), None)


def walk(node: Node, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """The node and all below it, in the order of the text. Only the children of what `enter` accepts are visited."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        if enter(node):
            waiting += reversed(node.children)


def names_in(*nodes: Node | None) -> set[str]:
    """Every identifier in the nodes, be it of a variable, a member or a type."""
    return {text(each) for node in nodes if node for each in walk(node) if is_name(each)}


def is_name(node: Node) -> bool:
    return "identifier" in node.type and node.child_count == 0
