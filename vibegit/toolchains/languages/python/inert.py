"""Python syntax that changes nothing at run time."""

import re

from tree_sitter import Node

from vibegit.toolchains.languages.shared.syntax import enclosing, field, first_part, kind, one_line, parts, text, walk

_PLAIN_BASE = re.compile(r"(?:\w+\.)*(?:object|ABC|Generic|Protocol|TypedDict|\w*Error|Exception)\b|metaclass|total")
_TYPE_CHECKING = re.compile(r"(?:\w+\.)?TYPE_CHECKING")
_TYPE_VARIABLE = re.compile(r"(?:\w+\.)?(?:TypeVar|ParamSpec|TypeVarTuple)\(")


def is_inert(node: Node) -> bool:
    match node.type:
        case "comment" | "line_continuation" | "pass_statement" | "type_alias_statement":
            return True
        case "type_parameter":
            return kind(node.parent) != "generic_type"
        case "type":
            return _is_erased(node)
        case "expression_statement":
            return _is_inert_statement(node)
        case "if_statement":
            return bool(_TYPE_CHECKING.fullmatch(text(field(node, "condition")))) and not field(node, "alternative")
        case "decorated_definition":
            return "overload" in decorator_names(node)
        case "argument_list":
            return node.named_child_count == 0 and kind(node.parent) == "class_definition"
    return False


def decorator_names(definition: Node | None) -> list[str]:
    """The last part of each decorator's name: `fixture` for `@pytest.fixture()`."""
    decorators = [one_line(first_part(each)) for each in parts(definition) if each.type == "decorator"]
    return [each.partition("(")[0].rpartition(".")[2] for each in decorators]


def is_docstring(statement: Node) -> bool:
    """Whether the statement is a string, with nothing in it to evaluate."""
    string = _only_expression(statement)
    return kind(string) == "string" and all(each.type != "interpolation" for each in parts(string))


def _only_expression(statement: Node) -> Node | None:
    """The expression that makes up a statement. None for another statement, and for a tuple such as `"a", f()`."""
    expressions = parts(statement)
    if statement.type == "expression_statement" and len(expressions) == 1:
        return expressions[0]
    return None


def _is_inert_statement(statement: Node) -> bool:
    """Whether an expression statement is a docstring, an ellipsis, or there only for types."""
    expression = _only_expression(statement)
    if expression is None or expression.type != "assignment":
        return is_docstring(statement) or kind(expression) == "ellipsis"
    annotation, value = field(expression, "type"), field(expression, "right")
    if value is None:
        return annotation is not None and _is_erased(annotation)
    return text(annotation).endswith("TypeAlias") or (value.type == "call" and bool(_TYPE_VARIABLE.match(text(value))))


def _is_erased(annotation: Node) -> bool:
    """Whether an annotation has no effect. Libraries act on one that holds a call, and on the fields of a record."""
    if "(" in text(annotation) and any(node.type == "call" for node in walk(annotation)):
        return False
    if kind(annotation.parent) != "assignment":
        return kind(annotation.parent) in ("typed_parameter", "typed_default_parameter", "function_definition")
    scope = enclosing(annotation, ("class_definition", "function_definition"))
    if scope is None or scope.type != "class_definition":
        return True
    is_decorated = kind(scope.parent) == "decorated_definition"
    return not is_decorated and all(_PLAIN_BASE.match(text(base)) for base in parts(field(scope, "superclasses")))
