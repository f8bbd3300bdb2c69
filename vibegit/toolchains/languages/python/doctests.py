"""Parts a module whose docstrings are collected as tests."""

from tree_sitter import Node

from vibegit.toolchains.edits import Edit, spliced
from vibegit.toolchains.languages.python.inert import is_docstring
from vibegit.toolchains.languages.python.templates import indentation
from vibegit.toolchains.languages.shared.rules import Rules
from vibegit.toolchains.languages.shared.shapes import shape
from vibegit.toolchains.languages.shared.syntax import Source, ancestors, encoded, field, parts, text

_SCOPES = ("function_definition", "class_definition")


class Doctests:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    def parts(self, data: bytes) -> tuple[object, object]:
        source = self._parsed(data)
        try:
            product = shape(self._rules, source.root)
        except RecursionError:
            raise SyntaxError("nested too deeply") from None
        examples = {name: _examples(first) for name, first in _first_statements(source).items()}
        return product, {name: each for name, each in examples.items() if each}

    def join(self, product: bytes, tests: bytes) -> bytes:
        source = self._parsed(product)
        theirs = _first_statements(self._parsed(tests))
        edits = [
            _with_docstring(source, first, _examples(theirs[name]) or '"""No examples."""')
            for name, first in _first_statements(source).items()
            if name in theirs and _examples(first) != _examples(theirs[name])
        ]
        return spliced(product, edits)

    def _parsed(self, data: bytes) -> Source:
        source = Source(self._rules.grammar, "", data)
        if source.root.has_error:
            raise SyntaxError("not Python")
        return source


def _first_statements(source: Source) -> dict[str, Node]:
    """The first statement of the module, and of each class and function, by a name that both versions share."""
    bodies: dict[str, Node | None] = {"": source.root}
    for scope in source.find(_SCOPES):
        name = " in ".join(text(field(each, "name")) for each in (scope, *ancestors(scope)) if each.type in _SCOPES)
        while name in bodies:  # a property's setter, an overload, or a branch for another platform
            name += " again"
        bodies[name] = field(scope, "body")
    return {name: parts(body)[0] for name, body in bodies.items() if parts(body)}


def _examples(first: Node) -> str:
    """The docstring, if it holds examples."""
    if is_docstring(first) and ">>>" in text(first):
        return text(first).replace("\r\n", "\n")
    return ""


def _with_docstring(source: Source, first: Node, docstring: str) -> Edit:
    if is_docstring(first):
        return first.start_byte, first.end_byte, encoded(docstring)
    indent = indentation(source, first)
    separator = "; " if indent.strip() else f"\n{indent}"
    return first.start_byte, first.start_byte, encoded(docstring + separator)
