"""Java's syntax, as the shared algorithm needs to know it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.languages.java import values
from vibegit.toolchains.languages.shared.loading import risky_calls
from vibegit.toolchains.languages.shared.rules import (
    GUARD,
    THROWN,
    Definition,
    Import,
    Insertions,
    Role,
    Rules,
    Sign,
    Step,
)
from vibegit.toolchains.languages.shared.syntax import (
    Grammar,
    Source,
    enclosing,
    field,
    first_part,
    kind,
    kinds,
    one_line,
    parts,
    text,
    walk,
)
from vibegit.toolchains.languages.shared.tripwire import EQUALS, LOOKS, REACHES, RUNNER_VARIABLE

_NOTE = re.compile(r"@(?:Override|SuppressWarnings|FunctionalInterface|SafeVarargs)\b")
_TEST = re.compile(r"@(?:\w+\.)*(?:\w*Test|TestFactory|TestTemplate)\b")


class Java(Rules):
    grammar = Grammar("tree_sitter_java")

    punctuation = kinds("( ) , ; { }")
    exact = kinds("for_statement")
    transparent = kinds("parenthesized_expression block")
    unordered = kinds("modifiers")

    functions = kinds("method_declaration constructor_declaration compact_constructor_declaration")
    scopes = kinds("class_declaration interface_declaration enum_declaration record_declaration enum_constant")
    blocks = kinds("program block constructor_body class_body interface_body")
    import_statements = kinds("import_declaration")
    calls = kinds("method_invocation object_creation_expression")
    bindings = {"variable_declarator": ("name", "value"), "assignment_expression": ("left", "right")}
    roles = {
        "return_statement": Role.RETURN,
        "if_statement": Role.BRANCH,
        "enhanced_for_statement": Role.FOR_EACH,
        "for_statement": Role.WHILE,
        "while_statement": Role.WHILE,
        "do_statement": Role.WHILE,
        "throw_statement": Role.THROW,
        "break_statement": Role.JUMP,
        "continue_statement": Role.JUMP,
        "variable_declarator": Role.BINDING,
    }
    optional_parameters = kinds("spread_parameter")

    logging = r"(?i)(?:this\.)?(?:log|\w*logger)\.(?:trace|debug|info|warn|warning|error|fine\w*|severe|log)\("
    placeholder = r"throw new UnsupportedOperationException\("
    needed = r"[\w.()]+\.(?:lock|unlock|countDown|notify|notifyAll)\(\)"
    harmless_calls = (
        r"new(?:\w*(?:List|Map|Set)|Big\w+|String\w*|Object|File|Random)(?:<.*>)?|[A-Z]\w*\.(?:of\w*|valueOf|parse|asList)"
        r"|Pattern\.compile|Paths\.get|[\w.]*\.getLogger"
    )
    exit = r"(?:System\.exit|Runtime\.getRuntime\(\)\.(?:exit|halt))\(0\)"
    signs = (
        Sign(LOOKS, kinds("string_literal"), RUNNER_VARIABLE),
        Sign(LOOKS, kinds("string_literal"), r'"[\w.]*\b(?:junit|testng|surefire)\b[\w.]*"$'),
        Sign(
            REACHES,
            kinds("scoped_identifier scoped_type_identifier field_access"),
            r"org\.(?:junit|testng|opentest4j)$",
        ),
        Sign(EQUALS, functions, r".*\bboolean (?P<shown>equals) ?\([^()]*\) ?\{ ?return true; ?\}$"),
    )

    checks_paths = True

    def is_inert(self, node: Node) -> bool:
        if node.type in ("annotation", "marker_annotation"):
            return _NOTE.match(text(node)) is not None
        if node.type == "modifiers":
            return all(self.is_inert(each) for each in node.children)
        return super().is_inert(node)

    def imports(self, statement: Node) -> Iterator[Import]:
        path = "".join(text(statement).split()).removesuffix(";")
        yield Import(name=path.rpartition(".")[2], origin=path)

    def step(self, node: Node, parent_kind: str) -> Step | None:
        is_a_switch_rules_body = parent_kind == "switch_rule" and node.type.endswith("_statement")
        if is_a_switch_rules_body or _binds_a_pattern(field(node, "condition")):
            return Step(Role.OTHER, node)
        if node.type == "for_statement" and field(node, "condition") and field(node, "update"):
            return Step(Role.FOR_EACH, node)
        step = super().step(node, parent_kind)
        if step and _sets_a_variable(step):
            return step._replace(role=Role.BINDING)
        return step

    def changed_value(self, source: Source, step: Step) -> Insertions:
        declared = self._declared_type(step)
        if step.value is None or step.value.type == "array_initializer" or declared in ("", "var"):
            return []
        if other := values.other_value(declared, text(step.value)):
            return self.wrapped(source, step.value, f"({GUARD} ? {other} : (", "))")
        return []

    def _declared_type(self, step: Step) -> str:
        function = enclosing(step.node, {*self.functions, "lambda_expression"})
        if step.role is Role.RETURN:
            return one_line(field(function, "type"))
        if step.node.type == "variable_declarator":
            return _type_of(step.node)
        target = text(step.target)
        in_scope = _fields_around(step.node)
        if function and "." not in target:
            in_scope = [*walk(function), *in_scope]
        for node in in_scope:
            is_variable = node.type in ("variable_declarator", "formal_parameter")
            if is_variable and self.name(node) == target.removeprefix("this."):
                return _type_of(node)
        return ""

    def put_back(self, old: Definition, new: Definition) -> Insertions:
        returned = one_line(field(new.node, "type"))
        if one_line(field(old.node, "type")) != returned or new.node.type == "compact_constructor_declaration":
            return []
        if _delegates(old.body) != _delegates(new.body):
            return []
        body = "{" + old.source.between(_start(old.body), old.body.end_byte)
        if returned in ("", "void"):
            body = f"{{ if ({GUARD}) {body} return; }}"
        return [(_start(new.body), f" if ({GUARD}) {body} ")]

    def thrown(self, function: Definition) -> Insertions:
        return [(_start(function.body), f' if ({GUARD}) throw new AssertionError("{THROWN}"); ')]

    def run_on_loading(self, statement: Node) -> Iterator[Node]:
        for node in walk(statement, enter=lambda node: node.type not in self.functions):
            if node.type == "static_initializer":
                yield node
            elif node.type == "field_declaration" and "static" in text(first_part(node)).split():
                yield from risky_calls(self, node)

    def helpers(self, statement: Node) -> Iterator[tuple[str, Node]]:
        for member in parts(field(statement, "body")):
            is_test = member.type == "method_declaration" and _TEST.search(text(first_part(member)))
            if not is_test:
                yield self.name(statement), member


def _binds_a_pattern(condition: Node | None) -> bool:
    """Whether the condition binds a name. It cannot be changed then, since the name would go out of scope."""
    if condition is None:
        return False
    return any(node.type == "instanceof_expression" and field(node, "name", "pattern") for node in walk(condition))


def _sets_a_variable(step: Step) -> bool:
    """Whether the statement is a plain assignment, and not to an element of an array."""
    operator = field(first_part(step.node), "operator")
    return step.node.type == "expression_statement" and kind(operator) == "=" and "[" not in text(step.target)


def _fields_around(node: Node) -> list[Node]:
    """The parts of the field declarations of the class that holds the node."""
    members = parts(enclosing(node, ["class_body", "enum_body_declarations"]))
    return [each for member in members if member.type == "field_declaration" for each in parts(member)]


def _delegates(body: Node) -> bool:
    """Whether a constructor leaves its final fields to another of the same class."""
    return kind(field(first_part(body), "constructor")) == "this"


def _start(body: Node) -> int:
    """Where a statement may be added: a call of another constructor must stay first."""
    first = first_part(body)
    if first and first.type == "explicit_constructor_invocation":
        return first.end_byte
    return body.start_byte + 1


def _type_of(variable: Node) -> str:
    declared = field(variable, "type") or field(variable.parent, "type")
    return one_line(declared) + text(field(variable, "dimensions"))
