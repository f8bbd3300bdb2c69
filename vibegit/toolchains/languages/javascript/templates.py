"""The text of JavaScript and TypeScript mutants."""

from tree_sitter import Node

from vibegit.toolchains.languages.shared.rules import GUARD, Definition, Insertions, Rules
from vibegit.toolchains.languages.shared.syntax import Source, field, first_part, has_child, kind, parts, text

# It names no global, since the file around it may have given those names other meanings.
_OTHER_VALUE = """(on, value, depth = 0) {
  if (!on) return value;
  const other = (inner) => __vibeOther(on, inner, depth + 1);
  const { assign, create, entries, getPrototypeOf } = {}.constructor;
  const is = (name) => ({}).toString.call(value) === `[object ${name}]`;
  try {
    if (value === undefined || value === null || typeof value === "boolean") return !value;
    if (typeof value === "number") return value + 1 > value ? value + 1 : 0;
    if (typeof value === "bigint") return ++value;
    if (typeof value === "string") {
      const middle = value.length >> 1;
      return middle ? `~${value.slice(1, middle)}~${value.slice(middle, -1)}~` : `${value}~`;
    }
    if (is("Promise")) return value.then((inner) => __vibeOther(on, inner, depth));
    if (is("Date")) return new value.constructor(+value + 90061000);
    if (is("RegExp")) return new value.constructor(value.test("") ? "(?!)" : "(?!)|^$", value.flags);
    if (depth > 3) return value;
    if (is("Array")) return value.length ? [...value, value[0]].map(other) : ["~"];
    if (is("Uint8Array") && value.length) return value.map((byte) => byte ^ 1);
    if (is("Set")) return new value.constructor(value.size ? [...value].slice(1).map(other) : ["~"]);
    if (is("Map")) return new value.constructor([...[...value].map(([key, item]) => [key, other(item)]), ["~", "~"]]);
    if (is("Object") && (!getPrototypeOf(value) || !getPrototypeOf(getPrototypeOf(value)))) {
      const copy = assign(create(getPrototypeOf(value)), value, { "~": "~" });
      for (const [key, item] of entries(value)) copy[key] = other(item);
      if (depth || !entries(value).length || entries(value).some(([key, item]) => copy[key] !== item)) return copy;
    }
  } catch (error) {}
  return depth ? value : undefined;
}
"""


def prelude(source: Source, *, typed: bool) -> Insertions:
    """Defines the helper after the file's directives. Types go unchecked, since a mutant may defeat their narrowing."""
    statements = [each for each in parts(source.root) if each.type != "hash_bang_line"]
    first = next((each for each in statements if not is_directive(each)), None)
    if first is None:
        return []
    definition = _OTHER_VALUE
    if typed:
        definition = definition.replace("(on, value, depth = 0)", "<T,>(on: boolean, value: T, depth = 0): T")
    unchecked = "// @ts-nocheck\n"
    helper = f"function __vibeOther{definition}"
    if first == statements[0]:
        return [(first.start_byte, unchecked + helper)]
    return [(statements[0].start_byte, unchecked), (first.start_byte, helper)]


def is_directive(statement: Node) -> bool:
    return statement.type == "expression_statement" and kind(first_part(statement)) == "string"


def calls_super(statement: Node) -> bool:
    return statement.type == "expression_statement" and kind(field(first_part(statement), "function")) == "super"


def _opening(body: Node) -> list[Node]:
    """The statements that must stay first: directives, and all up to a call of the parent's constructor."""
    statements = parts(body)
    for index, statement in enumerate(statements):
        if calls_super(statement):
            return statements[: index + 1]
    count = next((index for index, each in enumerate(statements) if not is_directive(each)), len(statements))
    return statements[:count]


def _start(body: Node) -> int:
    """Where a statement may be added to a block."""
    if opening := _opening(body):
        return opening[-1].end_byte
    return body.start_byte + 1


def at_start(body: Node, code: str) -> Insertions:
    if _opening(body):
        return [(_start(body), f"; {code}; ")]
    return [(_start(body), f" {code}; ")]


def put_back(rules: Rules, old: Definition, new: Definition) -> Insertions:
    """Runs the old body in an arrow function, which has the same `this` but names of its own."""
    is_generator = has_child(new.node, "*")
    if has_child(old.node, "*") != is_generator:
        return []
    body = f"({text(old.body)})"
    if old.body.type == "statement_block":
        body = "{" + old.source.between(_start(old.body), old.body.end_byte)
    if is_generator:
        return at_start(new.body, f"if ({GUARD}) {{ {body} return; }}")
    arrow = f"() => {body}"
    if has_child(old.node, "async"):
        arrow = f"async {arrow}"
    call = f"({arrow})()"
    if new.body.type == "statement_block":
        return at_start(new.body, f"if ({GUARD}) return {call}")
    return rules.wrapped(new.source, new.body, f"({GUARD} ? {call} : (", "))")
