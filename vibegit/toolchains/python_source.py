"""Edits to Python source that leave every other byte alone, so that linters and line-based tests see no change."""

import ast
import warnings
from collections.abc import Iterator

from vibegit.toolchains.edits import Edit, spliced

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = Function | ast.ClassDef | ast.Module


class Source:
    def __init__(self, data: bytes) -> None:
        """Raises SyntaxError for what this Python cannot parse."""
        self._data = data.removeprefix(b"\xef\xbb\xbf")
        try:
            with warnings.catch_warnings(action="ignore"):
                self.module = ast.parse(self._data)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from None
        self._starts = [0]
        for line in self._data.splitlines(keepends=True):
            self._starts.append(self._starts[-1] + len(line))
        self._edits: list[Edit] = []
        self.scopes: dict[str, Scope] = {}
        for name, scope in _scopes(self.module, ""):
            while name in self.scopes:  # a property's setter, an overload, or a branch for another platform
                name += "'"
            self.scopes[name] = scope

    @property
    def functions(self) -> dict[str, Function]:
        return {name: scope for name, scope in self.scopes.items() if isinstance(scope, Function)}

    def text(self, node: ast.stmt) -> bytes:
        start, end = self._span(node)
        return self._data[start:end]

    def replace(self, node: ast.stmt, text: bytes) -> None:
        self._edits.append((*self._span(node), text))

    def insert_before(self, node: ast.stmt, statement: bytes) -> None:
        line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        start = self._starts[line - 1]
        indent = self._data[start : start + node.col_offset]
        if indent.strip():  # `def f(): return 1`
            start += node.col_offset
            self._edits.append((start, start, statement + b"; "))
        else:
            self._edits.append((start, start, indent + statement + b"\n"))

    def edited(self) -> bytes:
        return spliced(self._data, self._edits)

    def _span(self, node: ast.stmt) -> tuple[int, int]:
        end = self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end


def docstring(scope: Scope) -> ast.stmt | None:
    return scope.body[0] if ast.get_docstring(scope, clean=False) is not None else None


def behaviour(node: object, *, nested: bool = True, top: bool = True) -> object:
    """A value that is equal for code that differs only in layout, comments and docstrings."""
    if isinstance(node, list):
        return [behaviour(each, nested=nested, top=False) for each in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    if isinstance(node, Function) and not top and not nested:
        return node.name
    fields = dict(ast.iter_fields(node))
    if isinstance(node, Scope) and docstring(node):
        fields["body"] = node.body[1:]
    return type(node).__name__, behaviour(list(fields.values()), nested=nested)


def _scopes(node: ast.AST, name: str) -> Iterator[tuple[str, Scope]]:
    if isinstance(node, Scope):
        name += "" if isinstance(node, ast.Module) else f".{node.name}"
        yield name, node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _scopes(child, name)
