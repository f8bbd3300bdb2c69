"""What a JavaScript or TypeScript test file does as it loads, and what it offers to other files."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.languages.shared.loading import callee, evaluated, is_main_guard, risky_calls
from vibegit.toolchains.languages.shared.rules import Rules
from vibegit.toolchains.languages.shared.syntax import enclosing, field, first_part, kind, names_in, parts, text

_GROUP = re.compile(r"(?:\w+\.)?(?:[fx]?describe|context|suite)\b")
_TEST = re.compile(r"(?:[fx]?it|x?test|specify|bench)\b|t$")
_HOOK = re.compile(r"(?:\w+\.)?(?:(?:before|after)(?:Each|All)?|setup|teardown|suiteSetup|suiteTeardown)$")
_LOOP_METHOD = re.compile(r".*\.forEach$")
_CHANGES = ("assignment_expression", "augmented_assignment_expression", "update_expression")
_HOLDERS = ("statement_block", "if_statement", "else_clause", "for_in_statement", "export_statement", "class_body")


def run_on_loading(rules: Rules, node: Node) -> Iterator[Node]:
    if rules.is_import(node) or is_main_guard(rules, node):
        return
    if node.type in _HOLDERS or node.type in ("expression_statement", "await_expression"):
        for part in rules.statements(node):
            yield from run_on_loading(rules, part)
    elif node.type == "call_expression":
        yield from _run_by_call(rules, node)
    else:
        yield from risky_calls(rules, node)
        yield from filter(_changes_a_member, evaluated(rules, node))


def _run_by_call(rules: Rules, call: Node) -> Iterator[Node]:
    """What a call runs on loading, such as a group's callback. A hook outside any group counts: it may run for all."""
    name = callee(call)
    is_local_hook = _HOOK.match(name) and _is_in_a_group(call)
    runs_its_callback = _GROUP.match(name) or _LOOP_METHOD.match(name)
    if not (runs_its_callback or is_local_hook or _TEST.match(name)):
        yield from risky_calls(rules, call)
        return
    yield from risky_calls(rules, field(field(call, "function"), "arguments"))  # it.each(table)(…)
    for argument in parts(field(call, "arguments")):
        if runs_its_callback and argument.type in rules.lambdas:
            yield from run_on_loading(rules, field(argument, "body") or argument)
        else:
            yield from run_on_loading(rules, argument)


def _is_in_a_group(node: Node) -> bool:
    call = enclosing(node, ["call_expression"])
    return call is not None and (bool(_GROUP.match(callee(call))) or _is_in_a_group(call))


def _changes_a_member(node: Node) -> bool:
    if node.type not in _CHANGES and kind(field(node, "operator")) != "delete":
        return False
    target = field(node, "left", "argument")
    return kind(target) != "identifier" and not re.fullmatch(r"module\.exports(?:\.\w+)?|exports\.\w+", text(target))


def helpers(rules: Rules, statement: Node) -> Iterator[tuple[str, Node]]:
    if rules.is_import(statement):
        return
    declaration = field(statement, "declaration") or statement
    if declaration.type in ("lexical_declaration", "variable_declaration"):
        for declarator in parts(declaration):
            for name in names_in(field(declarator, "name")):
                yield name, declarator
    elif name := text(field(declaration, "name")):
        yield name, declaration
    elif name := _exported_name(statement):
        yield name, statement


def _exported_name(statement: Node) -> str:
    """The name under which the statement exports a value. Empty if it exports none."""
    if statement.type == "export_statement" and field(statement, "value"):
        return "default"
    if exported := re.fullmatch(r"(?:module\.)?exports(?:\.(\w+))?", text(field(first_part(statement), "left"))):
        return exported[1] or "exports"
    return ""
