"""What a Rust statement does. An expression is one too, where its place makes it a function's result or an effect."""

import re

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import Role, Step
from vibegit.toolchains.languages.shared.syntax import enclosing, field, first_part, kind, kinds, parts, text, walk

_CHECKS = re.compile(r"(?:assert\w*|ensure)!")
_PANICS = re.compile(r"(?:\w+::)*(?:panic|unreachable|todo|unimplemented|bail|ensure|assert\w*)!")
_PASS_A_VALUE_ON = kinds("block unsafe_block if_expression else_clause match_arm match_block match_expression")
_LOOPS = {"for_expression": Role.FOR_EACH, "while_expression": Role.WHILE, "loop_expression": Role.WHILE}
_DECLARATIONS = kinds("let_declaration const_item static_item")
OWNERS = kinds("function_item closure_expression async_block")


def step(node: Node, parent_kind: str) -> Step | None:
    if node.type in _DECLARATIONS:
        return Step(Role.BINDING, node, value=field(node, "value"), target=field(node, "pattern", "name"))
    if node.type == "expression_statement":
        return _expression_statement(node)
    if parent_kind == "expression_statement" or not node.is_named:
        return None
    if compound := _compound(node):
        return compound
    if _is_last_expression(node, parent_kind):
        return _jump(node, node) or _last_expression(node)
    return None


def _expression_statement(node: Node) -> Step:
    inner = first_part(node) or node
    if text(node).endswith(";") and inner.type not in _PASS_A_VALUE_ON and inner.type not in _LOOPS:
        return _jump(node, inner) or _effect(node, inner)
    return _compound(inner) or Step(Role.OTHER, inner)


def _is_last_expression(node: Node, parent_kind: str) -> bool:
    """Whether the node itself makes the value of a block or of a match arm."""
    if parent_kind not in ("block", "match_arm") or node.type.endswith(("_item", "_declaration", "_definition")):
        return False
    return node.type not in _PASS_A_VALUE_ON and node.type not in ("match_pattern", "label")


def _compound(node: Node) -> Step | None:
    condition = field(node, "condition")
    if node.type in _LOOPS:
        return Step(_LOOPS[node.type], node, value=condition)
    if node.type != "if_expression" or condition is None:
        return None
    if condition.type not in ("let_condition", "let_chain"):
        return Step(Role.BRANCH, node, value=condition)
    # An `if let` cannot be negated, but one that stands alone can be left out.
    if kind(node.parent) == "expression_statement" and not field(node, "alternative"):
        return Step(Role.EFFECT, node)
    return Step(Role.OTHER, node)


def _jump(node: Node, expression: Node) -> Step | None:
    if expression.type == "return_expression":
        return Step(Role.RETURN, node, value=first_part(expression))
    if expression.type in ("break_expression", "continue_expression"):
        return Step(Role.JUMP, node)
    if _CHECKS.match(text(expression)):
        return Step(Role.EFFECT, node)
    if _PANICS.match(text(expression)):
        return Step(Role.THROW, node)
    return None


def _effect(node: Node, expression: Node) -> Step:
    target = field(expression, "left")
    if expression.type == "assignment_expression" and kind(target) == "identifier" and _is_set_late(node, text(target)):
        return Step(Role.OTHER, node)
    return Step(Role.EFFECT, node, value=expression, target=target)


def _is_set_late(node: Node, name: str) -> bool:
    """Whether the variable is declared without a value, so that the compiler insists on this assignment."""
    declarations = (each for each in walk(enclosing(node, ["function_item"]) or node) if each.type == "let_declaration")
    return any(text(field(each, "pattern")) == name and not field(each, "value") for each in declarations)


def _last_expression(node: Node) -> Step:
    taker = _taker(node)
    if taker.type in OWNERS and field(taker, "return_type"):
        return Step(Role.RETURN, node, value=node)
    if taker.type in ("function_item", "block", *_LOOPS):
        return _effect(node, node)
    return Step(Role.OTHER, node)


def _taker(node: Node) -> Node:
    """What receives the expression's value. If that is a block, the value is `()`."""
    while node.parent:
        parent = node.parent
        is_transparent = parent.type == "expression_statement" and not text(parent).endswith(";")
        if parent.type == "block" and parts(parent)[-1] != node:
            return parent
        if (parent.type not in _PASS_A_VALUE_ON and not is_transparent) or node == field(parent, "condition"):
            return parent
        node = parent
    return node
