"""A product file as its functions, and what lies outside them."""

import re
from collections import defaultdict
from functools import cached_property

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import Definition, Import, Rules
from vibegit.toolchains.languages.shared.shapes import Shape, Union, shape, shapes
from vibegit.toolchains.languages.shared.syntax import (
    Source,
    ancestors,
    field,
    first_part,
    is_name,
    names_in,
    one_line,
    parts,
    text,
    walk,
)

_VERSION_NAME = re.compile(r"(?i)(?:(?:module\.)?exports\.)?_*(?:(?:app|cli|lib|package|pkg|sdk)_?)?version_*")
_VERSION_NUMBER = re.compile(r"""["']v?\d+(?:\.\d+)+[\w.+-]*["']""")


class Outline:
    def __init__(self, rules: Rules, source: Source) -> None:
        self.rules = rules
        self.source = source
        self.functions: list[Definition] = []
        self.outermost: set[Node] = set()
        self._inert_so_far: dict[Node, bool] = {}
        self._find_functions()
        self.declarations = {node for function in self.functions for node in function.declaration}

    def _find_functions(self) -> None:
        around: list[Definition] = []
        for node in self.source.find(self.rules.functions | self.rules.lambdas):
            while around and around[-1].node.end_byte <= node.start_byte:
                around.pop()
            body = field(node, "body")
            name = self.rules.name(node)
            if body is None or (around and not name) or self._is_in_inert_code(node):
                continue
            name = self._qualified(node, name or self._label(node), around[-1] if around else None)
            function = Definition(name, node, body, declaration=self.rules.declaration(node), source=self.source)
            if not around:
                self.outermost.add(node)
            self.functions.append(function)
            around.append(function)

    def _is_in_inert_code(self, node: Node) -> bool:
        for each in (node, *ancestors(node)):
            if each not in self._inert_so_far:
                self._inert_so_far[each] = self.rules.is_inert(each)
            if self._inert_so_far[each]:
                return True
        return False

    def _qualified(self, node: Node, name: str, outer: Definition | None) -> str:
        names = [name]
        for each in ancestors(node):
            if outer and each == outer.node:
                names.append(outer.name)
                break
            if each.type in self.rules.scopes:
                names.append(self.rules.name(each))
        return ".".join(filter(None, reversed(names)))

    def _label(self, node: Node) -> str:
        """Names an anonymous function after the call that takes it, or what it is assigned to."""
        for each in ancestors(node):
            if each.type in self.rules.bindings:
                return one_line(field(each, self.rules.bindings[each.type][0]))
            callee = field(each, "function", "constructor")
            if each.type in self.rules.calls and callee and callee.end_byte <= node.start_byte:
                name = re.search(r"[\w$.]*$", one_line(callee)[-60:])
                argument = first_part(field(each, "arguments"))
                subject = one_line(argument)[:60].strip("\"'`") if argument and "string" in argument.type else ""
                return f"{name[0].lstrip('.') if name else ''}({subject})"
        return "(anonymous)"

    def shape_of(self, function: Definition, without: frozenset[Node] = frozenset()) -> Shape:
        """The function's signature and body, without the named functions in it."""
        left_out = Union(self.declarations, without)
        return tuple(shape(self.rules, node, left_out) for node in function.declaration)

    def signature(self, function: Definition) -> Shape:
        return self.shape_of(function, without=frozenset([function.body]))

    @cached_property
    def _bindings(self) -> list[tuple[Node, Node | None, bool]]:
        """The target and the value of each binding, and whether it is outside functions."""
        found, end_of_function = [], 0
        for node in self.source.find({*self.rules.bindings, *self.rules.functions, *self.rules.lambdas}):
            if node in self.outermost:
                end_of_function = node.end_byte
            elif node.type in self.rules.bindings:
                target_field, value_field = self.rules.bindings[node.type]
                if target := field(node, target_field):
                    found.append((target, field(node, value_field), node.start_byte >= end_of_function))
        return found

    @cached_property
    def left_out_of_outside(self) -> set[Node]:
        """Functions, imports and the package's own version number."""
        versions = {
            value
            for target, value, is_outside in self._bindings
            if is_outside and value and _VERSION_NAME.fullmatch(text(target)) and _VERSION_NUMBER.fullmatch(text(value))
        }
        imports = {each for each in parts(self.source.root) if self.rules.is_import(each)}
        return self.declarations | versions | imports

    def outside(self) -> Shape:
        return shapes(self.rules, self.rules.statements(self.source.root), self.left_out_of_outside)

    @cached_property
    def imports(self) -> set[tuple[Import, int]]:
        """Each import, with the number of statements that run before it."""
        found, earlier = set(), 0
        for statement in self.rules.statements(self.source.root):
            if self.rules.is_import(statement):
                found |= {(each, earlier) for each in self.rules.imports(statement)}
            elif statement not in self.declarations:
                earlier += 1
        return found

    def is_only_a_type(self, name: str) -> bool:
        """Whether an imported name is used, and only in syntax that is erased."""
        if not self.rules.erases_types or not name:
            return False
        uses = []
        for match in re.finditer(rb"\b%s\b" % re.escape(name.encode(errors="replace")), self.source.data):
            node = self.source.root.descendant_for_byte_range(*match.span())
            if node and is_name(node) and not any(self.rules.is_import(up) for up in ancestors(node)):
                uses.append(node)
        return bool(uses) and all(self._is_in_inert_code(node) for node in uses)

    def declared_names(self) -> set[str]:
        """The names of the file's imports, functions, types, constants and members."""
        names = {each.name for each, _ in self.imports}
        names |= {short_name(function) for function in self.functions}
        names |= {self.rules.name(scope) for scope in self.source.find(self.rules.scopes)}
        for target, _, is_outside in self._bindings:
            if is_outside:
                names |= names_in(target)
            elif member := re.fullmatch(r"(?:self|this)\.(#?\w+)", text(target)):
                names.add(member[1])
        return names


def short_name(function: Definition) -> str:
    return function.name.rpartition(".")[2]


def parameter_names(function: Definition) -> set[str]:
    """The names in the parameters, other than those of types."""
    lists = filter(None, (field(function.node, "receiver"), field(function.node, "parameters", "parameter")))
    nodes = (node for each in lists for node in walk(each, enter=lambda node: "type" not in node.type.split("_")))
    return {text(node) for node in nodes if is_name(node) and node.type != "type_identifier"}


Pair = tuple[Definition | None, Definition | None]


def paired(before: Outline, after: Outline) -> list[Pair]:
    """Each function with its earlier self. One that is new, or gone, is paired with None."""
    by_name: dict[str, tuple[list[Definition], list[Definition]]] = defaultdict(lambda: ([], []))
    for function in before.functions:
        by_name[function.name][0].append(function)
    for function in after.functions:
        by_name[function.name][1].append(function)
    return [pair for olds, news in by_name.values() for pair in _paired_namesakes(before, olds, after, news)]


def _paired_namesakes(before: Outline, olds: list[Definition], after: Outline, news: list[Definition]) -> list[Pair]:
    """Pairs those that are equal, then those with one signature, then the rest in order."""
    if len(olds) == len(news) == 1:
        return [(olds[0], news[0])]
    pairs: list[Pair] = []
    for likeness in (Outline.shape_of, Outline.signature, lambda outline, function: ""):
        waiting = defaultdict(list)
        for old in olds:
            waiting[likeness(before, old)].append(old)
        unpaired = []
        for new in news:
            if alike := waiting[likeness(after, new)]:
                pairs.append((alike.pop(0), new))
            else:
                unpaired.append(new)
        olds = sorted((old for alike in waiting.values() for old in alike), key=lambda old: old.node.start_byte)
        news = unpaired
    return [*pairs, *((old, None) for old in olds), *((None, new) for new in news)]
