"""What a JavaScript or TypeScript file brings in, with `import` or with `require`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import Import, Rules
from vibegit.toolchains.languages.shared.shapes import shapes
from vibegit.toolchains.languages.shared.syntax import field, kind, kinds, one_line, parts, text, walk

DECLARATIONS = kinds("lexical_declaration variable_declaration")
_REQUIRE = re.compile(r"""require\(\s*["'][^"']*["']\s*\)(?:\.\w+)*""")
_PHASE = re.compile(r"import (defer|source)\b")


def is_require(value: Node | None) -> bool:
    return _REQUIRE.fullmatch(text(value)) is not None


def required(declaration: Node) -> Iterator[Import]:
    """The names in a declaration such as `const { a, b: c } = require("m")`."""
    for declarator in parts(declaration):
        module = "".join(text(field(declarator, "value")).split()).replace("'", '"')
        pattern = field(declarator, "name")
        targets = parts(pattern) if kind(pattern) == "object_pattern" else [pattern]
        for target in targets:
            name = text(field(target, "value") or target)
            yield Import(name=name, origin=f"{module} {kind(target)} {text(field(target, 'key'))}")


def imported(rules: Rules, statement: Node) -> Iterator[Import]:
    """The names in an `import` statement, other than those marked as types."""
    module = _module(rules, statement)
    clause = next((each for each in parts(statement) if each.type == "import_clause"), None)
    if clause is None:
        yield Import(name="", origin=module)
        return
    for node in walk(clause, enter=lambda node: node.type != "import_specifier"):
        if node.type == "import_specifier" and not rules.is_inert(node):
            yield Import(name=text(field(node, "alias", "name")), origin=f"{module} {text(field(node, 'name'))}")
        elif node.type == "identifier":
            yield Import(name=text(node), origin=f"{module} {kind(node.parent)}")


def _module(rules: Rules, statement: Node) -> str:
    """What an `import` statement loads and how: its phase, such as `defer`, its source and its attributes."""
    source = field(statement, "source")
    if source is None:  # import a = require("a")
        return one_line(statement)
    phased = _PHASE.match(one_line(statement))
    phase = phased[1] if phased else ""
    attributes = [each for each in parts(statement) if each.type == "import_attribute"]
    return f"{phase} {shapes(rules, [source, *attributes])}"
