"""What a Python test file does as it loads, and what it offers to other files."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.languages.python.inert import decorator_names
from vibegit.toolchains.languages.shared.loading import callee, is_main_guard, risky_calls
from vibegit.toolchains.languages.shared.rules import Rules
from vibegit.toolchains.languages.shared.syntax import field, first_part, names_in, one_line, parts, text, walk

_PLAIN_DECORATOR = re.compile(
    r"(?:pytest|unittest|mock|hypothesis|functools|contextlib|dataclasses|typing|abc|parameterized)\.[\w.]+|mark\.\w+"
    r"|(?:static|class|abstract)method|(?:cached_)?property|\w+\.setter|dataclass|(?:async)?contextmanager|(?:lru_)?cache"
    r"|fixture|parametrize|skip\w*|expectedFailure|patch(?:\.\w+)?|given|example|settings|override_settings|freeze_time"
)
_WIDE_FIXTURE = re.compile(r"""(?=.*autouse ?= ?(?!False))(?=.*scope ?= ?(?!["'](?:function|class|module)["']))""")
_HOOK = re.compile(r"pytest_(?!generate_tests)\w+|load_tests")
_COMPOUND = ("if_statement", "elif_clause", "else_clause", "try_statement", "except_clause", "finally_clause", "block")


def run_on_loading(rules: Rules, statement: Node) -> Iterator[Node]:
    if statement.type in rules.import_statements or is_main_guard(rules, statement):
        return
    if statement.type in _COMPOUND:
        for part in rules.statements(statement):
            yield from run_on_loading(rules, part)
    elif statement.type in ("decorated_definition", "function_definition", "class_definition"):
        yield from _run_by_definition(rules, statement)
    elif statement.type.endswith("_statement") and not _is_plain(statement):
        yield statement
    else:
        yield from risky_calls(rules, statement)


def _is_plain(statement: Node) -> bool:
    """Whether the statement changes nothing but the file's own names, leaving aside the calls in it."""
    if statement.type != "expression_statement":
        return False
    assignments = [node for node in walk(statement) if node.type in ("assignment", "augmented_assignment")]
    if any(each.type == "augmented_assignment" for each in assignments):
        return False
    targets = [text(field(each, "left")) for each in assignments]
    return all(re.fullmatch(r"[\w\s,()*]+", target) and not _HOOK.fullmatch(target) for target in targets)


def _run_by_definition(rules: Rules, statement: Node) -> Iterator[Node]:
    definition = field(statement, "definition") or statement
    for decorator in _decorators(statement):
        expression = first_part(decorator) or decorator
        if _reaches_other_files(expression):
            yield decorator if _is_test(definition) else statement
        yield from risky_calls(rules, field(expression, "arguments"))
    if _HOOK.fullmatch(rules.name(definition)):
        yield statement
    yield from risky_calls(rules, field(definition, "parameters", "superclasses"))
    if definition.type == "class_definition" and (body := field(definition, "body")):
        yield from run_on_loading(rules, body)


def _decorators(statement: Node) -> list[Node]:
    return [each for each in parts(statement) if each.type == "decorator"]


def _reaches_other_files(decorator: Node) -> bool:
    """Whether the decorator is unknown, or makes a fixture that runs unasked beyond its own file."""
    return bool(_WIDE_FIXTURE.match(one_line(decorator))) or not _PLAIN_DECORATOR.fullmatch(callee(decorator))


def _is_test(statement: Node) -> bool:
    """Whether the statement defines a test. A fixture is none, even if it has a name such as `test_client`."""
    definition = field(statement, "definition") or statement
    if definition.type != "function_definition" or "fixture" in decorator_names(definition.parent):
        return False
    return text(field(definition, "name")).startswith("test")


def helpers(rules: Rules, statement: Node) -> Iterator[tuple[str, Node]]:
    definition = field(statement, "definition") or statement
    if statement.type in _COMPOUND:
        for part in rules.statements(statement):
            yield from helpers(rules, part)
    elif definition.type == "class_definition":
        for code in _class_without_tests(rules, statement, definition):
            yield rules.name(definition), code
    elif definition.type == "function_definition" and not _is_test(definition):
        yield rules.name(definition), statement
    elif statement.type == "expression_statement":
        for name in names_in(field(first_part(statement), "left")) - {"pytestmark"}:
            yield name, statement


def _class_without_tests(rules: Rules, statement: Node, definition: Node) -> Iterator[Node]:
    """A class's decorators, its bases, and the members that are no tests."""
    yield from _decorators(statement)
    if bases := field(definition, "superclasses"):
        yield bases
    for member in rules.statements(field(definition, "body") or definition):
        if not _is_test(member):
            yield member
