"""Writes, for a Rust type, an expression that turns one value of it into another."""

import re

from tree_sitter import Node

from vibegit.toolchains.languages.shared.syntax import Source, enclosing, field, kind, parts, text

# Each takes the value as `v`. They use methods only, so that they need neither imports nor `std`.
_BY_NAME = {
    r"bool": "!v",
    r"[iu](?:\d+|size)": "v.wrapping_add(1)",
    r"f32|f64": "if v + 1.0 > v { v + 1.0 } else { 0.0 }",
    r"char": "if v == '~' { '-' } else { '~' }",
    r"String": "{ let mut v = v; v.pop(); v.insert(0, '~'); v.push('~'); v }",
    r"&(?:'\w+ )?str": 'if v == "~" { "" } else { "~" }',
    r"Cow<(?:'\w+, ?)?str>": "{ let mut v = v; v.to_mut().insert(0, '~'); v.to_mut().push('~'); v }",
    r"Ordering": "if v.is_eq() { 0.cmp(&1) } else { v.reverse() }",
    r"Duration": "v * 2 + core::time::Duration::from_secs(1)",
    r"PathBuf": 'v.join("~")',
}
_COLLECTIONS = ("Vec", "VecDeque", "HashMap", "HashSet", "BTreeMap", "BTreeSet")
_TYPE_DEFINITIONS = ("struct_item", "enum_item", "type_item")
_SLICE = re.compile(r"&(?:'\w+ )?\[[^;]*\]$")
_EMPTY = re.compile(r"None$|vec!\[\s*\]$|[\w:<>]+::(?:new|default)\(\)$|&\[\]$")


def name_of(type_node: Node | None) -> str:
    """A type's name without its path and its arguments."""
    return text(type_node).partition("<")[0].rpartition("::")[2].strip()


def _arguments(type_node: Node) -> list[Node]:
    return [each for each in parts(field(type_node, "type_arguments")) if each.type != "lifetime"]


def is_result_of_nothing(type_node: Node | None) -> bool:
    if type_node is None or not name_of(type_node).endswith("Result"):
        return False
    return text(type_node).endswith("fmt::Result") or [text(each) for each in _arguments(type_node)[:1]] == ["()"]


def for_simple_type(name: str) -> str:
    name = re.sub(r"^(?:\w+::)+", "", name)
    return next((code for pattern, code in _BY_NAME.items() if re.fullmatch(pattern, name)), "")


def for_constant(name: str) -> str:
    """Writes the expression with only such operations as the compiler can evaluate. Empty if there is no way."""
    if re.fullmatch(r"&(?:'\w+ )?str", name):
        return 'if v.len() == 1 { "~~" } else { "~" }'
    if _SLICE.match(name):
        return "if let [_, rest @ ..] = v { rest } else { v }"
    if re.fullmatch(r"bool|char|[fiu]\w+", name):
        return for_simple_type(name)
    return ""


def other_value(source: Source, type_node: Node, written: str = "", depth: int = 0) -> str:
    """Writes the expression for any type. Empty if there is none that would change the `written` value."""
    name = name_of(type_node)
    arguments = _arguments(type_node)
    if simple := for_simple_type(text(type_node)):
        return simple
    if depth > 3:
        return ""
    if type_node.type == "tuple_type":
        return _other_members(source, dict(enumerate(parts(type_node))), depth)
    if arguments and name.endswith("Result"):
        return _other_result(source, arguments[0], written, depth)
    if arguments and name in (*_COLLECTIONS, "Option"):
        return _other_container(source, name, arguments[0], written, depth)
    if _SLICE.match(text(type_node)):
        return "" if _EMPTY.match(written) else "v.get(1..).unwrap_or(v)"
    return _other_of_own_type(source, type_node, written, depth)


def _has_default(type_node: Node) -> bool:
    name = name_of(type_node)
    if name in (*_COLLECTIONS, "Option", "()"):
        return True
    return name != "Ordering" and bool(for_simple_type(text(type_node)))


def _other_result(source: Source, item: Node, written: str, depth: int) -> str:
    if written.startswith("Err("):
        return "v.or(Ok(Default::default()))" if _has_default(item) else ""
    if inner := other_value(source, item, written.removeprefix("Ok(").removesuffix(")"), depth + 1):
        return f"v.map(|v| {inner})"
    return ""


def _other_container(source: Source, name: str, item: Node, written: str, depth: int) -> str:
    can_add_an_item = name in ("Option", "Vec") and _has_default(item)
    if _EMPTY.match(written) and not can_add_an_item:
        return ""
    other_item = other_value(source, item, depth=depth + 1)
    if name == "Option":
        for_some = f"Some({other_item})" if other_item else "None"
        for_none = "Some(Default::default())" if can_add_an_item else "None"
        return f"match v {{ Some(v) => {for_some}, None => {for_none} }}"
    if can_add_an_item and other_item:
        return f"v.into_iter().chain(Some(Default::default())).map(|v| {other_item}).collect()"
    return "v.into_iter().skip(1).collect()"


def _other_members(source: Source, members: dict[int, Node] | dict[str, Node], depth: int) -> str:
    others = {name: other_value(source, member, depth=depth + 1) for name, member in members.items()}
    changes = "".join(f"v.{name} = {{ let v = v.{name}; {code} }}; " for name, code in others.items() if code)
    if not changes:
        return ""
    return f"{{ let mut v = v; {changes}v }}"


def _other_of_own_type(source: Source, type_node: Node, written: str, depth: int) -> str:
    """Writes the expression for a struct, an enum or an alias that the file defines."""
    path = name = name_of(type_node)
    if name == "Self":
        name = name_of(field(enclosing(type_node, ["impl_item"]), "type"))
    if kind(field(type_node, "type") or type_node) != "type_identifier" or type_node.type == "reference_type":
        return ""
    definitions = [each for each in source.find(_TYPE_DEFINITIONS) if text(field(each, "name")) == name]
    if len(definitions) != 1:
        return ""
    if aliased := field(definitions[0], "type"):
        return other_value(source, aliased, written, depth + 1)
    return _other_of_definition(source, definitions[0], path, depth)


def _other_of_definition(source: Source, definition: Node, path: str, depth: int) -> str:
    body = field(definition, "body")
    if body is None:
        return ""
    if body.type == "enum_variant_list":
        return _other_variant(body, path, depth)
    if body.type == "ordered_field_declaration_list":
        return _other_members(source, dict(enumerate(body.children_by_field_name("type"))), depth)
    members = {text(field(each, "name")): member for each in parts(body) if (member := field(each, "type"))}
    return _other_members(source, members, depth)


def _other_variant(variants: Node, path: str, depth: int) -> str:
    """Switches between the first two variants that hold no data, unless the enum is inside another value."""
    plain = [each for each in parts(variants) if each.type == "enum_variant" and not field(each, "body")]
    if len(plain) < 2 or depth > 0:
        return ""
    first, second = (f"{path}::{text(field(each, 'name'))}" for each in plain[:2])
    return f"if let {first} = v {{ {second} }} else {{ {first} }}"
