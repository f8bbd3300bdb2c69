"""Rust's syntax, as the shared algorithm needs to know it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vibegit.toolchains.languages.rust import statements, values
from vibegit.toolchains.languages.rust.inline_tests import GRAMMAR, InlineTests, is_test_item, leading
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
    Source,
    enclosing,
    field,
    first_part,
    kind,
    kinds,
    one_line,
    parts,
    text,
)
from vibegit.toolchains.languages.shared.tripwire import EQUALS, LOOKS, RUNNER_VARIABLE
from vibegit.toolchains.mixed import Mixed

_NOTE = re.compile(r"#!?\[(?:allow|expect|warn|deny|forbid|doc|must_use|rustfmt)\b")
_RUNS_UNCALLED = re.compile(r"\b(?:ctor|link_section|global_allocator)\b")
_ITEM_HOLDERS = ("source_file", "declaration_list")
_EVIDENT_TYPES = {
    r"true|false": "bool",
    r'"[^"]*"': "&str",
    r"(?s)[\w.()]+\.(?:len|count)\(\)": "usize",
    r"(?s)[\w.()]+\.to_string\(\)|format!\([^;]*\)|String::new\(\)": "String",
}


class Rust(Rules):
    grammar = GRAMMAR

    inert = kinds("empty_statement")
    punctuation = kinds("( ) , ; { }")
    exact = kinds("token_tree token_tree_pattern token_repetition token_repetition_pattern array_expression")
    transparent = kinds("parenthesized_expression block")
    unordered = kinds("use_list")

    functions = kinds("function_item")
    scopes = kinds("impl_item trait_item mod_item struct_item enum_item")
    blocks = kinds("source_file block declaration_list")
    import_statements = kinds("use_declaration")
    calls = kinds("call_expression macro_invocation")
    bindings = {"const_item": ("name", "value"), "static_item": ("name", "value")}
    roles = {}

    logging = r"(?:(?:log|tracing)::)?(?:trace|debug|info|warn|error|event|dbg|debug_assert\w*)!"
    placeholder = r"""(?:todo|unimplemented)!|panic!\("[^"]*"\)"""
    harmless_calls = r".*"
    signs = (
        Sign(LOOKS, kinds("string_literal"), RUNNER_VARIABLE),
        Sign(LOOKS, kinds("string_literal"), r'"(?P<shown>RUST_TEST_\w+|NEXTEST\w*|CARGO_TARGET_TMPDIR)"'),
        Sign(LOOKS, kinds("macro_invocation"), r"cfg! ?\((?:.*[(, ])?test[, )].*"),
        Sign(LOOKS, kinds("attribute"), r"cfg ?\(.*\bnot ?\((?:any\()?test[,)].*"),
        Sign(EQUALS, functions, r"fn (?P<shown>eq) ?\([^{]*\{ ?(?:return )?true;? ?\}$"),
    )

    checks_paths = True

    def is_inert(self, node: Node) -> bool:
        node_kind = node.type
        if node_kind.endswith("attribute_item") and _NOTE.match(text(node)):
            return True
        is_item = node_kind.endswith(("_item", "use_declaration", "macro_definition", "extern_crate_declaration"))
        if is_item or (node_kind == "macro_invocation" and kind(node.parent) in _ITEM_HOLDERS):
            return is_test_item(node)
        return super().is_inert(node)

    def is_import(self, node: Node) -> bool:
        """Whether this is a `use` with no attribute. One with an attribute is compared in its place, with that."""
        return super().is_import(node) and len(self.declaration(node)) == 1

    def imports(self, statement: Node) -> Iterator[Import]:
        visibility = one_line(first_part(statement)) if text(statement).startswith("pub") else ""
        for path in _paths(field(statement, "argument")):
            yield Import(name=re.split(r"::| as ", path)[-1], origin=f"{visibility} {path}")

    def name(self, node: Node) -> str:
        if node.type == "impl_item":
            return values.name_of(field(node, "type"))
        return super().name(node)

    def declaration(self, function: Node) -> tuple[Node, ...]:
        return (*(each for each in leading(function) if not self.is_inert(each)), function)

    def step(self, node: Node, parent_kind: str) -> Step | None:
        return statements.step(node, parent_kind)

    def may_return_nothing(self, step: Step) -> bool:
        if kind(step.value) not in (*self.calls, "await_expression") or text(step.value).startswith(("Ok(", "Err(")):
            return False
        return values.is_result_of_nothing(_declared_type(step))

    def inline_tests(self, *, doctests: bool) -> Mixed | None:
        return InlineTests()

    def prelude(self, source: Source) -> Insertions:
        """Allows every warning, after the file's own attributes, so that a crate which denies them still builds."""
        for item in parts(source.root):
            if item.type not in ("inner_attribute_item", "shebang"):
                start = min(node.start_byte for node in (*leading(item), item))
                return [(start, "#![allow(warnings, unused)] ")]
        return []

    def dropped(self, source: Source, step: Step) -> Insertions:
        if step.value and step.role is Role.RETURN and self.may_return_nothing(step):
            return self.wrapped(source, step.value, f"if {GUARD} {{ Ok(()) }} else {{", " }")
        if kind(step.node.parent) in _ITEM_HOLDERS:
            return []
        return [(step.node.start_byte, f"if !({GUARD}) {{ "), (step.node.end_byte, " }")]

    def changed_value(self, source: Source, step: Step) -> Insertions:
        if step.value is None:
            return []
        if declared := _declared_type(step):
            name = text(declared)
            other = values.other_value(source, declared, text(step.value))
        elif step.role is Role.BINDING:
            name = _evident_type(step.value)
            other = values.for_simple_type(name)
        else:
            return []
        if _is_constant(step.node):
            other = values.for_constant(name)
        if not other or re.search(r"\bimpl\b", name):
            return []
        closing = f"; if {GUARD} {{ let v = vibe; {other} }} else {{ vibe }} }})"
        return self.wrapped(source, step.value, f"({{ let vibe: {name} =", closing)

    def put_back(self, old: Definition, new: Definition) -> Insertions:
        old_type, new_type = (one_line(field(each.node, "return_type")) for each in (old, new))
        if old_type != new_type or re.search(r"\bimpl\b", new_type):
            return []
        return [(new.body.start_byte + 1, f" if {GUARD} {{ return {text(old.body)}; }} ")]

    def thrown(self, function: Definition) -> Insertions:
        return [(function.body.start_byte + 1, f' if {GUARD} {{ panic!("{THROWN}"); }} ')]

    def run_on_loading(self, statement: Node) -> Iterator[Node]:
        attributes = self.declaration(statement)[:-1]
        if any(_RUNS_UNCALLED.search(text(each)) for each in attributes):
            yield statement

    def helpers(self, statement: Node) -> Iterator[tuple[str, Node]]:
        if name := self.name(statement):
            yield name, statement


def _paths(tree: Node | None, prefix: str = "") -> Iterator[str]:
    """The paths that a `use` names, with its braces multiplied out."""
    if kind(tree) == "scoped_use_list":
        yield from _paths(field(tree, "list"), f"{prefix}{text(field(tree, 'path'))}::")
    elif kind(tree) == "use_list":
        for each in parts(tree):
            yield from _paths(each, prefix)
    else:
        yield (prefix + one_line(tree)).removesuffix("::self")


def _is_constant(node: Node) -> bool:
    """Whether the compiler evaluates the node, so that few operations are allowed."""
    function = enclosing(node, ["function_item"])
    is_in_const_fn = any(each.type == "function_modifiers" and "const" in text(each) for each in parts(function))
    return is_in_const_fn or node.type in ("const_item", "static_item")


def _declared_type(step: Step) -> Node | None:
    if step.role is Role.RETURN:
        return field(enclosing(step.node, statements.OWNERS), "return_type")
    return field(step.node, "type")


def _evident_type(value: Node) -> str:
    if value.type == "type_cast_expression":
        return text(field(value, "type"))
    if value.type == "binary_expression" and text(field(value, "operator")) in kinds("== != < <= > >= && ||"):
        return "bool"
    return next((name for pattern, name in _EVIDENT_TYPES.items() if re.fullmatch(pattern, text(value))), "")
