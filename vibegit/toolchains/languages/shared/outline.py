"""A product file as its functions, and what lies outside them."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import Definition, Import, Rules
from vibegit.toolchains.languages.shared.shapes import Shape, Union, shape, shapes
from vibegit.toolchains.languages.shared.syntax import (
    Source,
    ancestors,
    field,
    first_part,
    is_name,
    kind,
    names_in,
    one_line,
    parts,
    text,
    walk,
)

_VERSION_NAME = re.compile(r"(?i)(?:(?:module\.)?exports\.)?_*(?:(?:app|cli|lib|package|pkg|sdk)_?)?version_*")
_VERSION_NUMBER = re.compile(r"""["']v?\d+(?:\.\d+)+[\w.+-]*["']""")


class _Binding(NamedTuple):
    target: Node
    value: Node | None
    is_outside: bool  # of every function


class Outline:
    """The functions, imports and names of one version of a file."""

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
        for node in self.source.find(self.rules.callables):
            while around and around[-1].node.end_byte <= node.start_byte:
                around.pop()
            outer = around[-1] if around else None
            if function := self._definition(node, outer):
                self.functions.append(function)
                around.append(function)
                if outer is None:
                    self.outermost.add(node)

    def _definition(self, node: Node, outer: Definition | None) -> Definition | None:
        """The node as a function of its own. An anonymous one inside another is only part of that other."""
        body = field(node, "body")
        name = self.rules.name(node)
        if body is None or (outer and not name) or self._is_in_inert_code(node):
            return None
        return Definition(
            name=self._qualified(node, name or self._label(node), outer),
            node=node,
            body=body,
            declaration=self.rules.declaration(node),
            source=self.source,
        )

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
                return _call_label(each, callee)
        return "(anonymous)"

    def shape_of(self, function: Definition, without: frozenset[Node] = frozenset()) -> Shape:
        """The function's signature and body, without the named functions in it."""
        left_out = Union(self.declarations, without)
        return tuple(shape(self.rules, node, left_out) for node in function.declaration)

    def signature(self, function: Definition) -> Shape:
        return self.shape_of(function, without=frozenset([function.body]))

    @cached_property
    def _bindings(self) -> list[_Binding]:
        found = []
        end_of_function = 0
        for node in self.source.find({*self.rules.bindings, *self.rules.callables}):
            if node in self.outermost:
                end_of_function = node.end_byte
            elif node.type in self.rules.bindings:
                target_field, value_field = self.rules.bindings[node.type]
                if target := field(node, target_field):
                    is_outside = node.start_byte >= end_of_function
                    found.append(_Binding(target=target, value=field(node, value_field), is_outside=is_outside))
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
        """The shape of the statements that are in no function."""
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

    def needs_import(self, name: str) -> bool:
        """Whether the file imports the name, and not only as a type."""
        return any(each.name == name for each, _ in self.imports) and not self._is_only_a_type(name)

    def _is_only_a_type(self, name: str) -> bool:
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


def _call_label(call: Node, callee: Node) -> str:
    """The name of what is called, with the first argument if that is a string: `app.get(/cart)`."""
    name = re.split(r"[^\w$.]", one_line(callee)[-60:])[-1].lstrip(".")
    argument = first_part(field(call, "arguments"))
    if "string" not in kind(argument):
        return f"{name}()"
    subject = one_line(argument)[:60].strip("\"'`")
    return f"{name}({subject})"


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
